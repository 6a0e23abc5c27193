"""How GitHub says no."""


class Refused(Exception):
    def __init__(self, status, message, *, errors=None, headers=None):
        super().__init__(f"{status} {message}" + (f" {errors}" if errors else ""))
        self.status, self.message, self.errors, self.headers = status, message, errors, headers or {}


def not_found():
    return Refused(404, "Not Found")


def found(thing):
    if thing is None:
        raise not_found()
    return thing


def invalid(resource, field, message, code="custom"):
    error = {"resource": resource, "field": field, "code": code, "message": message}
    return Refused(422, "Validation Failed", errors=[error])


def check_length(resource, field, text, limit):
    if len(text or "") > limit:
        raise invalid(resource, field, f"{field} is too long (maximum is {limit} characters)")
