"""Two more operations on the eight doubles of `analysis.latent.lanes`."""

from typing import Any

from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def larger(_typing: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return left(left, right), build


@intrinsic  # type: ignore[untyped-decorator]
def divided(_typing: Any, left: Any, right: Any) -> Any:
    """The quotient in each lane."""
    return left(left, right), lambda _context, builder, _signature, args: builder.fdiv(*args)
