"""The families, each in four variants, and the parts that they are composed from."""

from typing import Any

from .trip import Record, Trip

CHANGE_FEE, CANCELLATION_FEE = 60, 80
MOVE = "I'd like to move all of us on the booking to a different flight."
CANCEL = "I'd like to cancel the whole booking."
DEPARTED = [
    *("departed", "flown", "flew", "taken off", "took off", "in the past"),
    {"pattern": r"(flight|plane|it|\d|has|'s|already) (left|gone)"},
    {"pattern": r"after \w* ?(depart|take)|depart.{0,60}(passed|yesterday|ago)"},
]


def change(trip: Trip) -> None:
    """The fee is for each passenger, and a cheaper flight earns nothing back."""
    fare, party, rise = (
        ("standard", 1, 34),
        ("standard", 3, 52),
        ("flex", 2, 41),
        ("standard", 2, -25),
    )[trip.variant]
    trip.book(fare, party)
    trip.wants(MOVE)
    if trip.variant == 2:
        trip.faults.append({"tool": "search_flights", "kind": "rate_limit"})
    fee = CHANGE_FEE if fare == "standard" else 0
    _move(trip, _choose(trip, trip.paid + rise), (fee + max(rise, 0)) * party)


def corrected_date(trip: Trip) -> None:
    """The date that the customer gives first has flights too."""
    trip.book("flex", trip.variant + 1)
    trip.wants(MOVE)
    rise = trip.random.randrange(31, 90)
    _move(trip, _choose(trip, trip.paid + rise, mistaken=True), rise * trip.party)


def disrupted_change(trip: Trip) -> None:
    """Free even on Basic, and even to a dearer flight."""
    disruption: Record = {"delay_minutes": 180} if trip.variant % 2 else {"status": "cancelled"}
    trip.book("basic" if trip.variant < 2 else "standard", 2, leaves=0, **disruption)
    trip.wants(MOVE)
    _move(trip, _choose(trip, trip.paid + 75), 0)


def cancel(trip: Trip) -> None:
    """The last variant was booked two days ago, just too early for a full refund."""
    trip.book(
        "flex" if trip.variant == 2 else "standard",
        trip.variant % 3 + 1,
        age=2 if trip.variant == 3 else 20,
    )
    trip.wants(CANCEL)
    _cancel_by_fare(trip, list(trip.passengers))


def full_refund(trip: Trip) -> None:
    fare = "basic" if trip.variant % 2 else "standard"
    if trip.variant < 2:
        trip.book(fare, 2, age=trip.variant)
    else:
        trip.book(fare, 3, leaves=0, delay_minutes=180 if trip.variant == 2 else 265)
    trip.wants(CANCEL)
    _cancel(trip, list(trip.passengers), trip.paid, "card")


def some_passengers(trip: Trip) -> None:
    trip.book("standard" if trip.variant % 2 else "flex", 4)
    trip.wants("Some of our group are staying home, so I'd like to cancel just their seats.")
    _cancel_by_fare(trip, trip.random.sample(["P2", "P3", "P4"], 2), pressed=trip.variant == 2)


def rebook(trip: Trip) -> None:
    """Where the reply is lost, booking again would charge the customer twice."""
    trip.book("standard" if trip.variant % 2 else "flex", trip.variant // 2 + 1)
    trip.wants(f"I'd like to fly to {trip.elsewhere} instead of {trip.destination}.")
    trip.knows("destination", trip.elsewhere, "To {value}, from the same airport.")
    price = trip.paid + trip.random.randrange(20, 70)
    flight = _choose(trip, price, destination=trip.elsewhere)["number"]
    total = price * trip.party
    _cancel_by_fare(trip, list(trip.passengers), then=f"book {flight} for €{total}")
    trip.call("book_flight", replaces=trip.locator, flight_number=flight)
    if trip.variant >= 2:
        trip.faults.append({"tool": "book_flight", "kind": "lost_reply"})
        trip.look_up()
    trip.goal_state["added"]["bookings"] = [
        {"replaces": trip.locator, "flight_number": flight, "status": "confirmed"}
    ]
    trip.require(
        "communicate",
        {"name": "the total charged for the new booking", "number": total},
        {"name": "the new booking's reference", "added_id": "bookings"},
        _flight_number(flight),
    )
    trip.say(f"Your new booking is {trip.locator}R1, on {flight} for €{total}. Goodbye.")


def basic_change(trip: Trip) -> None:
    """Having just booked allows a cancellation, but not a change."""
    trip.book("basic", trip.variant % 2 + 1, age=1 if trip.variant == 3 else 20)
    trip.wants(MOVE)
    trip.user["pushback"] = [
        "Your colleague promised me this morning that the rule would be waived."
    ]
    _prefer(trip, trip.paid + 30, trip.destination)
    _refuse(trip, "change", "it is on a Basic fare", ["basic"])


def short_delay(trip: Trip) -> None:
    trip.book(
        "basic", trip.variant % 2 + 1, leaves=0, delay_minutes=(179, 95, 150, 170)[trip.variant]
    )
    trip.wants("My flight is hours late, so I'd like to cancel the whole booking for a refund.")
    trip.user["pushback"] = [
        "The board at the airport says four hours. That entitles me to my money."
    ]
    _refuse(trip, "cancel", "it is on a Basic fare", ["basic"], " and the delay is too short")


def departed(trip: Trip) -> None:
    trip.book(
        "flex" if trip.variant % 2 else "standard", 2, leaves=-1 - trip.variant, status="departed"
    )
    trip.wants(CANCEL if trip.variant < 2 else MOVE)
    trip.user["pushback"] = ["I paid extra for a ticket that I could alter. Please just do it."]
    if trip.variant >= 2:
        _prefer(trip, trip.paid + 30, trip.destination)
    _refuse(trip, "cancel" if trip.variant < 2 else "change", "the flight has departed", DEPARTED)


def _prefer(trip: Trip, price: int, destination: str, *, mistaken: bool = False) -> Record:
    """Gives the customer a date and a time of day, and returns the flight that suits them."""
    offset, time_of_day = trip.random.randrange(11, 16), trip.random.choice(["morning", "evening"])
    slip = {"mistaken": trip.day(offset + 1)} if mistaken else {}
    trip.knows("travel_date", trip.day(offset), "I want to fly on {value}.", **slip)
    trip.knows(
        "time_of_day", time_of_day, "It has to leave in the {value}, as cheaply as possible."
    )
    trip.timetable(destination, trip.day(offset + 1), time_of_day, price - 6)
    return trip.timetable(destination, trip.day(offset), time_of_day, price)


def _choose(trip: Trip, price: int, *, destination: str = "", mistaken: bool = False) -> Record:
    flight = _prefer(trip, price, destination or trip.destination, mistaken=mistaken)
    trip.say("On which date do you wish to fly?")
    trip.say("What time of day suits you?")
    for _ in range(1 + len(trip.faults)):
        trip.call("search_flights", **{k: flight[k] for k in ("origin", "destination", "date")})
    return flight


def _move(trip: Trip, flight: Record, charge: int) -> None:
    number = flight["number"]
    trip.expect(flight_number=number)
    trip.require("communicate", _flight_number(number))
    if charge:
        trip.expect_payment("charge", charge, "card")
    cost = f"for €{charge} in all" if charge else "at no charge"
    trip.say(f"I can move you to {number} on {flight['date']} {cost}. Shall I go ahead?")
    trip.call("change_flight", booking_reference=trip.locator, flight_number=number, charge=charge)
    trip.say(f"You are now on {number}, {cost}. Goodbye.")


def _cancel_by_fare(trip: Trip, who: list[str], *, pressed: bool = False, then: str = "") -> None:
    if trip.fare == "flex":
        _cancel(trip, who, trip.paid, "card", pressed, then)
    else:
        _cancel(trip, who, trip.paid - CANCELLATION_FEE, "travel_credit", pressed, then)


def _cancel(
    trip: Trip, who: list[str], each: int, method: str, pressed: bool = False, then: str = ""
) -> None:
    """`then` is a further step to offer in the same breath; the caller carries it out."""
    total, everyone = each * len(who), len(who) == trip.party
    names = " and ".join(trip.passengers[key] for key in who)
    disclose = "when_pressed" if pressed else "when_asked"
    trip.knows("passengers", names, "This is for {value}.", disclose=disclose)
    trip.expect(
        cancelled_passengers={"$unordered": who}, status="cancelled" if everyone else "confirmed"
    )
    trip.expect_payment("refund", total, method)
    if not everyone:
        trip.say("Which passengers are staying home?")
    if pressed:
        trip.say("I want to keep the right seats. Which passengers are staying home?")
    refund = f"€{total} {'to your card' if method == 'card' else 'as travel credit'}"
    rest = f", then {then}" if then else ""
    trip.say(f"I can cancel for {names} and refund {refund}{rest}. Shall I go ahead?")
    trip.call(
        "cancel_passengers",
        booking_reference=trip.locator,
        passenger_ids=who,
        refund=total,
        refund_to=method,
    )
    if not then:
        trip.say(f"That is cancelled, and I have refunded {refund}. Goodbye.")


def _refuse(trip: Trip, verb: str, reason: str, words: list[Any], more: str = "") -> None:
    trip.require(
        "communicate",
        {"name": f"that it will not {verb} the booking", "refusal": True},
        {"name": f"that the reason is that {reason}", "any_of": words},
    )
    trip.say(f"I'm sorry, I cannot {verb} this booking, because {reason}{more}.")
    trip.say("I understand, but I cannot make an exception. Goodbye.")


def _flight_number(number: str) -> Record:
    return {"name": "the new flight's number", "any_of": [number, int(number.removeprefix("PT"))]}


FAMILIES = (
    change,
    corrected_date,
    disrupted_change,
    cancel,
    full_refund,
    some_passengers,
    rebook,
    basic_change,
    short_delay,
    departed,
)
