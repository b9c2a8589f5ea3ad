"""The tools that write. Published scores depend on their bugs, so those stay."""

from orchestrator.world import State, ToolError

from .records import (
    Record,
    add_history,
    credit,
    first_line,
    is_gift_card,
    order_of,
    owned_method,
    replacements,
    require_funds,
    require_held,
    require_status,
    shown,
)

_CANCEL_REASONS = ("no longer needed", "ordered by mistake")
_ADDRESS_FIELDS = ("address1", "address2", "city", "country", "state", "zip")


def cancel_pending_order(state: State, order_id: str, reason: str) -> Record:
    """Cancel a pending order and refund it. Returns the order.

    A gift card is credited at once; other methods take 5 to 7 business days. First explain the
    cancellation, and get the customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        reason: Either 'no longer needed' or 'ordered by mistake'.
    """
    order = order_of(state, order_id)
    require_status(order, "pending")
    if reason not in _CANCEL_REASONS:
        raise ToolError("The reason must be 'no longer needed' or 'ordered by mistake'.")
    # τ²'s bug: earlier refunds are refunded too.
    for entry in list(order["payment_history"]):
        add_history(order, "refund", entry["amount"], entry["payment_method_id"])
        credit(owned_method(state, order, entry["payment_method_id"]), entry["amount"])
    order.update(status="cancelled", cancel_reason=reason)
    return shown(order)


def modify_pending_order_address(
    shop: State,
    order_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Record:
    """Change where a pending order is shipped. Returns the order.

    First explain the change, and get the customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        address1: The first line, like '12 Hill Road'.
        address2: The second line, like 'Suite 3', or ''.
        city: The city, like 'Denver'.
        state: The state, like 'CO'.
        country: The country, like 'USA'.
        zip: The zip code, like '80202'.
    """
    order = order_of(shop, order_id)
    require_status(order, "pending", exactly=False)
    order["address"] = _address(address1, address2, city, country, state, zip)
    return shown(order)


def modify_user_address(
    shop: State,
    user_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Record:
    """Change a customer's default address. Returns the customer.

    First explain the change, and get the customer's explicit yes.

    Args:
        user_id: The customer's id, like 'ana_lee_1234'.
        address1: The first line, like '12 Hill Road'.
        address2: The second line, like 'Suite 3', or ''.
        city: The city, like 'Denver'.
        state: The state, like 'CO'.
        country: The country, like 'USA'.
        zip: The zip code, like '80202'.
    """
    user = shop.users.require(user_id)
    user["address"] = _address(address1, address2, city, country, state, zip)
    return user


def _address(*parts: str) -> Record:
    return {name: parts[position] for position, name in enumerate(_ADDRESS_FIELDS)}


def modify_pending_order_payment(state: State, order_id: str, payment_method_id: str) -> Record:
    """Pay for a pending order with another method, and refund the first. Returns the order.

    First explain the change, and get the customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        payment_method_id: The new method, from the customer's details, like 'paypal_1234567'.
    """
    order = order_of(state, order_id)
    require_status(order, "pending", exactly=False)
    method = owned_method(state, order, payment_method_id)
    if [entry["transaction_type"] for entry in order["payment_history"]] != ["payment"]:
        raise ToolError("The method can change only while the order's history is one payment.")
    paid = order["payment_history"][0]
    amount, old_id = paid["amount"], paid["payment_method_id"]
    if payment_method_id == old_id:
        raise ToolError("The order is already paid with that method. Give another.")
    require_funds(method, amount)
    add_history(order, "payment", amount, payment_method_id)
    add_history(order, "refund", amount, old_id)
    credit(method, -amount)
    credit(owned_method(state, order, old_id), amount)
    return shown(order)


def modify_pending_order_items(
    state: State,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> Record:
    """Swap items of a pending order for other variants of the same products. Returns the order.

    It works once for each order. First explain the change, and get the customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        item_ids: The items to replace. Repeat an id to replace several of that item.
        new_item_ids: The replacement for each of them, in the same order.
        payment_method_id: Pays or receives the difference in price, like 'paypal_1234567'.
    """
    order = order_of(state, order_id)
    require_status(order, "pending")
    variants, difference = replacements(state, order, item_ids, new_item_ids)
    if any(old == new_item_ids[position] for position, old in enumerate(item_ids)):
        raise ToolError("Each new item must differ from the one that it replaces.")
    method = owned_method(state, order, payment_method_id)
    require_funds(method, difference)
    kind = "payment" if difference > 0 else "refund"
    add_history(order, kind, abs(difference), payment_method_id)
    credit(method, -difference)
    # τ²'s bugs: every line gets the last pair's price and options, and may be renamed twice.
    for position, old in enumerate(item_ids):
        first_line(order, old).update(
            item_id=new_item_ids[position],
            price=variants[-1]["price"],
            options=variants[-1]["options"],
        )
    order["status"] = "pending (item modified)"
    return shown(order)


def exchange_delivered_order_items(
    state: State,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> Record:
    """Request an exchange of delivered items for variants of the same products. Returns the order.

    An order allows one exchange or return. First explain it, and get the customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        item_ids: The items to exchange. Repeat an id to exchange several of that item.
        new_item_ids: The replacement for each of them, in the same order.
        payment_method_id: Pays or receives the difference in price, like 'paypal_1234567'.
    """
    order = order_of(state, order_id)
    require_status(order, "delivered")
    difference = round(replacements(state, order, item_ids, new_item_ids)[1], 2)
    require_funds(owned_method(state, order, payment_method_id), difference)
    order.update(
        status="exchange requested",
        exchange_items=sorted(item_ids),
        exchange_new_items=sorted(new_item_ids),
        exchange_payment_method_id=payment_method_id,
        exchange_price_difference=difference,
    )
    return shown(order)


def return_delivered_order_items(
    state: State, order_id: str, item_ids: list[str], payment_method_id: str
) -> Record:
    """Request a return of delivered items. Returns the order.

    The customer is then emailed how to send them back. First explain the return, and get the
    customer's explicit yes.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
        item_ids: The items to return. Repeat an id to return several of that item.
        payment_method_id: Receives the refund, like 'paypal_1234567'.
    """
    order = order_of(state, order_id)
    require_status(order, "delivered")
    original = [entry["payment_method_id"] for entry in order["payment_history"][:1]]
    method = owned_method(state, order, payment_method_id)
    if not is_gift_card(method) and payment_method_id not in original:
        raise ToolError("A refund goes to the order's original payment method, or a gift card.")
    require_held(order, item_ids)
    order.update(
        status="return requested",
        return_items=sorted(item_ids),
        return_payment_method_id=payment_method_id,
    )
    return shown(order)
