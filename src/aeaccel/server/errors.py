"""Refusals, in the form of Google's APIs."""

from __future__ import annotations

from typing import Any

from aeaccel.models.secrets import redact


class ApiError(Exception):
    code, status = 500, "INTERNAL"

    def body(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": redact(str(self))[:2000], "status": self.status}}


class InvalidArgument(ApiError):
    code, status = 400, "INVALID_ARGUMENT"


class FailedPrecondition(ApiError):
    code, status = 400, "FAILED_PRECONDITION"


class Unauthenticated(ApiError):
    code, status = 401, "UNAUTHENTICATED"


class PermissionDenied(ApiError):
    code, status = 403, "PERMISSION_DENIED"


class NotFound(ApiError):
    code, status = 404, "NOT_FOUND"


class TooSlow(ApiError):
    code, status = 408, "DEADLINE_EXCEEDED"


class TooLarge(InvalidArgument):
    code = 413


class ResourceExhausted(ApiError):
    code, status = 429, "RESOURCE_EXHAUSTED"


class Unavailable(ApiError):
    code, status = 503, "UNAVAILABLE"
