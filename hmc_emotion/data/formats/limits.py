"""Sizes past which input is refused. Each is far above what posts need."""

from hmc_emotion.errors import UserError

MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_NESTING = 100
MAX_HEADER_ROW = 50

# Posts compress 3 to 20 times. Small files may do better, so they are not held to the ratio.
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes):
        raise UserError(
            f"{name} unpacks to over {ALWAYS_ALLOWED_BYTES // 2**20} MiB and over "
            f"{MAX_EXPANSION} times its size, which is the limit. "
            "If it really holds posts, unpack it yourself first."
        )


def cell_too_long(name: str, row: object) -> UserError:
    return UserError(
        f"{name}, row {row}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )
