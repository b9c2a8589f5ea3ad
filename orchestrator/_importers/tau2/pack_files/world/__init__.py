"""The tools of τ²-bench's retail domain, written anew to behave as its own do, bugs included."""

from orchestrator.world import World

from .changes import (
    cancel_pending_order,
    exchange_delivered_order_items,
    modify_pending_order_address,
    modify_pending_order_items,
    modify_pending_order_payment,
    modify_user_address,
    return_delivered_order_items,
)
from .lookups import (
    calculate,
    find_user_id_by_email,
    find_user_id_by_name_zip,
    get_item_details,
    get_order_details,
    get_product_details,
    get_user_details,
    list_all_product_types,
    transfer_to_human_agents,
)

world = World()

world.tool(calculate)
world.tool(cancel_pending_order)
world.tool(exchange_delivered_order_items)
world.tool(find_user_id_by_email)
world.tool(find_user_id_by_name_zip)
world.tool(get_item_details)
world.tool(get_order_details)
world.tool(get_product_details)
world.tool(get_user_details)
world.tool(list_all_product_types)
world.tool(modify_pending_order_address)
world.tool(modify_pending_order_items)
world.tool(modify_pending_order_payment)
world.tool(modify_user_address)
world.tool(return_delivered_order_items)
world.tool(transfer_to_human_agents)
