from typing import Any

from orchestrator.world import State, ToolError, World

world = World()


@world.tool
def get_booking(state: State, booking_id: str) -> dict[str, Any]:
    """Look up a booking, with its cancellation fee in euros."""
    return state.bookings.require(booking_id)


@world.tool
def cancel_booking(state: State, booking_id: str) -> str:
    """Cancel a booking. This cannot be undone."""
    booking = state.bookings.require(booking_id)
    if booking["status"] == "cancelled":
        raise ToolError("It is already cancelled.")
    booking["status"] = "cancelled"
    return "Cancelled."
