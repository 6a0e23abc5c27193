"""An agent for the `command` Harness that needs only bash: it asks the model for shell, and runs it."""

import json
import shlex

from starlette.responses import PlainTextResponse

from tests.model.steps import Exit, Fail, Say, Shell, Spend
from tests.model.wire import Request

PROGRAM = r"""
export LC_ALL=C
at=${HOSTLER_BASE_URL#http://}
ask() {
  exec 3<>"/dev/tcp/${at%:*}/${at##*:}" || { echo 'hostler-report: {"failure": "network"}' >&2; exit 1; }
  printf '%s\r\n' 'POST /puppet HTTP/1.0' "Host: $at" "Content-Length: ${#2}" "Answers: $1" \
    "Key: $HOSTLER_MODEL_KEY" "Issue: $HOSTLER_ISSUE" "Thread: $HOSTLER_THREAD" \
    "Model: $HOSTLER_MODEL" "Effort: $HOSTLER_EFFORT" '' >&3
  printf %s "$2" >&3
  IFS= read -r -d '' reply <&3
  exec 3<&-
  [[ $reply == 'HTTP/1.1 200'* ]] || exit 1
  eval "${reply#*$'\r\n\r\n'}"
}
run() {
  (eval "$1") </dev/null >~/.puppet 2>&1
  output=
  if [[ -s ~/.puppet ]]; then output=$(tail -c 65536 ~/.puppet); printf '%s\n' "$output" >&2; fi
}
IFS= read -r -d '' prompt
ask '' "$prompt"
"""
PUPPET = ["bash", "-c", PROGRAM]
FAILURES = {401: "key_refused", 429: "usage_limit", **dict.fromkeys((500, 503, 529), "provider_down")}


def read(headers, raw):
    answers = headers["answers"] or None
    return Request(
        **{name: headers[name] or None for name in ("key", "model", "effort", "thread", "issue")},
        messages=[("tool" if answers else "user", raw.decode(errors="replace"))],
        answers=answers,
    )


def answer(request, step, call, usd):
    return PlainTextResponse(_shell(step, call, usd))


def _shell(step, call, usd):
    match step:
        case Say(text):
            return f"printf '%s\\n' {shlex.quote(text)}; exit 0"
        case Shell(command):
            return f'run {shlex.quote(command)}; ask {call} "$output"'
        case Spend():
            return f"{_report(cost_usd=usd)}; ask {call} ''"
        case Fail(status, resets_at):
            report = _report(failure=FAILURES.get(status, "model_error"), resets_at=resets_at)
            return f"echo 'The model answered {status}.' >&2; {report}; exit 1"
        case Exit(code):
            return f"exit {code}"
    raise TypeError(f"the puppet cannot follow {step}")


def _report(**fields):
    return f"echo {shlex.quote(f'hostler-report: {json.dumps(fields)}')} >&2"
