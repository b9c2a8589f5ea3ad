"""What scorers need of τ²'s airline tools, which are not built in: signatures and changes."""

import json
import re

from orchestrate_scorers.task_context import Tools

_SIGNATURES = {
    "book_reservation": "user_id origin destination flight_type cabin flights passengers "
    "payment_methods total_baggages nonfree_baggages insurance",
    "calculate": "expression",
    "cancel_reservation": "reservation_id",
    "get_flight_status": "flight_number date",
    "get_reservation_details": "reservation_id",
    "get_user_details": "user_id",
    "list_all_airports": "",
    "search_direct_flight": "origin destination date",
    "search_onestop_flight": "origin destination date",
    "send_certificate": "user_id amount",
    "transfer_to_human_agents": "summary",
    "update_reservation_baggages": "reservation_id total_baggages nonfree_baggages payment_id",
    "update_reservation_flights": "reservation_id cabin flights payment_id",
    "update_reservation_passengers": "reservation_id passengers",
}
_TEXT = {"type": "string"}
_NOT_PLAIN_TEXT = {
    "flight_type": {**_TEXT, "enum": ["round_trip", "one_way"]},
    "cabin": {**_TEXT, "enum": ["business", "economy", "basic_economy"]},
    "insurance": {**_TEXT, "enum": ["yes", "no"]},
    **{name: {"type": "array"} for name in ("flights", "passengers", "payment_methods")},
    **{name: {"type": "integer"} for name in ("total_baggages", "nonfree_baggages", "amount")},
}
_SCHEMAS = {
    tool: {
        "type": "object",
        "properties": {name: _NOT_PLAIN_TEXT.get(name, _TEXT) for name in names.split()},
        "required": names.split(),
    }
    for tool, names in _SIGNATURES.items()
}
TOOLS = Tools(schemas=_SCHEMAS, text=json.dumps(list(_SCHEMAS.values())))


def diff(state, tool, args, result):
    """What a call that succeeded wrote, as far as its result shows: not seats or balances."""
    if tool == "send_certificate":
        key = re.search(r"certificate_\d+", result)[0]
        certificate = {"source": "certificate", "id": key, "amount": float(args["amount"])}
        path = f"/users/{args['user_id']}/payment_methods/{key}"
        return [{"op": "add", "path": path, "value": certificate}]
    if not tool.startswith(("book_", "cancel_", "update_")):
        return []
    path = f"/reservations/{result['reservation_id']}"
    before = state["reservations"].get(result["reservation_id"])
    if before is None:
        return [{"op": "add", "path": path, "value": result}]
    return [
        {"op": "replace" if field in before else "add", "path": f"{path}/{field}", "value": value}
        for field, value in result.items()
        if value != before.get(field)
    ]
