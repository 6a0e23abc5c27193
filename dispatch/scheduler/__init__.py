"""The standing pass, and what can hold it: Credentials, budgets, the circuit breaker."""
