"""A race in Triton's gRPC streams is mended, in the copy of the wheel's binary that we run.

For a model that is not decoupled, `StreamInferResponseComplete` writes the response, and only then
marks the request's state as complete and unlocks it. By then another thread may have given that
state to a new stream, which is cut off at its first response and crashes Triton at its second.
Every chunk of a live conversion takes this path. The patch does the same steps in a safe order.
"""

from pathlib import Path

from affetto_spec.errors import AffettoError

OFFSET = 0x2017EB
RACING = bytes.fromhex(
    "4584e4 740c"  # if (is_complete)
    "488b7b10 4889de e8a45f0000"  # state->context_->WriteResponseIfReady(state);
    "4488a314010000"  # state->complete_ = is_complete;
    "4889ef e81526ebff"  # state->step_mtx_.unlock();
)
SAFE = bytes.fromhex(
    "4488a314010000"  # state->complete_ = is_complete;
    "555f 488b6b10"  # context = state->context_;
    "e82326ebff"  # state->step_mtx_.unlock();
    "4584e4 7409"  # if (is_complete)
    "555f 535e e8955f0000"  # context->WriteResponseIfReady(state);
)


def copy_patched(binary: Path, copy: Path) -> None:
    code = bytearray(binary.read_bytes())
    if code[OFFSET : OFFSET + len(RACING)] != RACING:
        raise AffettoError(f"{binary} is not from nvidia-pytriton 0.7.0; install that release")
    code[OFFSET : OFFSET + len(SAFE)] = SAFE
    copy.write_bytes(code)
    copy.chmod(0o700)
