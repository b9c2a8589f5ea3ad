"""One task under construction: a booking, a timetable, a customer and the reference's steps."""

from datetime import date, timedelta
from typing import Any

from orchestrator.tasks import TaskBuilder

Record = dict[str, Any]

CITIES = ("Lisbon", "Oslo", "Vienna", "Dublin", "Naples", "Krakow", "Riga", "Porto")
GIVEN_NAMES = ("Amara", "Bruno", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hugo", "Imani")
SURNAMES = ("Okafor", "Lindqvist", "Moreau", "Tanaka", "Varga", "Haddad", "Novak", "Quiroga")
COMPLAINTS = (
    "This trip has turned into a real headache.",
    "I'm not happy about my flight at all.",
    "Something has come up, and my travel plans are a mess.",
)
HOURS = {"morning": (6, 8, 10), "evening": (17, 19, 21)}
FARE_STEPS = {"basic": 0, "standard": 45, "flex": 130}
CUES = {
    "request": [
        *("can I help", "may I help", "can I do", "what would you like", "what do you need"),
        *("problem", "issue", "happened", "wrong", "tell me more", "change or cancel"),
    ],
    "booking_reference": ["reference", "booking number", "booking code", "confirmation", "PNR"],
    "surname": ["last name", "family name", "your name", "full name"],
    "travel_date": ["date", "which day", "what day", "when"],
    "time_of_day": ["time", "morning", "evening", "preference", "prefer", "which flight"],
    "passengers": ["passenger", "who", "everyone", "travellers", "travelers", "names"],
    "destination": ["where", "city"],
}


class Trip(TaskBuilder):
    def set_up(self) -> None:
        self.today = date(2026, 3, 2) + timedelta(self.random.randrange(200))
        self.origin, self.destination, self.elsewhere = self.random.sample(CITIES, 3)
        self._numbers = iter(self.random.sample(range(1000, 2000), 40))
        self.flights: dict[str, Record] = {}
        self.user["openings"] = list(COMPLAINTS)
        self.user["unknown"] = [{"name": "fare_type", "cues": ["which fare", "ticket type"]}]
        self.goal_state: Record = {"ignore": ["flights.*.seats"]}
        self.criteria.update(goal_state=self.goal_state, calls=[{"tool": "get_booking"}])

    def day(self, offset: int) -> str:
        return (self.today + timedelta(offset)).isoformat()

    def book(self, fare: str, party: int, *, age: int = 20, leaves: int = 9, **flight: Any) -> None:
        """A booking made `age` days ago, on a flight that leaves in `leaves` days."""
        self.fare, self.party = fare, party
        self.paid = self.random.randrange(210, 330) + FARE_STEPS[fare]
        self.flight = self._fly(self.destination, self.day(leaves), 14, self.paid + 23, 7)
        self.flight.update(flight)
        self.surname = self.random.choice(SURNAMES)
        names = self.random.sample(GIVEN_NAMES, party)
        self.passengers = {f"P{n}": f"{name} {self.surname}" for n, name in enumerate(names, 1)}
        self.locator, neighbour = (f"PB{n}" for n in self.random.sample(range(10**5, 10**6), 2))
        booking = {
            "reference": self.locator,
            "surname": self.surname,
            "passengers": self.passengers,
            "cancelled_passengers": [],
            "flight_number": self.flight["number"],
            "fare": fare,
            "price_paid_each": self.paid,
            "booked_on": self.day(-age),
            "status": "confirmed",
            "card_number": f"9{self.random.randrange(10**15):015}",
        }
        stranger = {
            "reference": neighbour,
            "surname": "Whitlock",
            "passengers": {"P1": "Nora Whitlock"},
            "card_number": f"9{self.random.randrange(10**15):015}",
        }
        self.bookings = {self.locator: booking, neighbour: booking | stranger}

    def timetable(self, destination: str, day: str, time_of_day: str, price: int) -> Record:
        """Returns the right flight. Of two cheaper ones, one is too full and one at the wrong time."""
        right, full, dear = self.random.sample(HOURS[time_of_day], 3)
        other_time = HOURS["evening" if time_of_day == "morning" else "morning"][1]
        self._fly(destination, day, full, price - 17, self.party - 1)
        self._fly(destination, day, dear, price + 38, 9)
        self._fly(destination, day, other_time, price - 29, 9)
        return self._fly(destination, day, right, price, 2 * self.party)

    def _fly(self, destination: str, day: str, hour: int, price: int, seats: int) -> Record:
        number = f"PT{next(self._numbers)}"
        base = price - FARE_STEPS[self.fare]
        self.flights[number] = {
            "number": number,
            "origin": self.origin,
            "destination": destination,
            "date": day,
            "departs": f"{hour:02}:{self.random.randrange(0, 60, 5):02}",
            "status": "scheduled",
            "delay_minutes": 0,
            "seats": seats,
            "prices": {fare: base + step for fare, step in FARE_STEPS.items()},
        }
        return self.flights[number]

    def knows(self, name: str, value: str, phrasing: str, **more: str) -> None:
        self.fact(name, value, *CUES[name], phrasings=[phrasing], **more)

    def look_up(self) -> None:
        self.call("get_booking", booking_reference=self.locator, surname=self.surname)

    def wants(self, request: str) -> None:
        """The opening that every task shares: from a vague complaint to the open booking."""
        self.goal = f"Settle this request under the fare rules: {request}"
        self.user["reason"] = request
        guarded = self.variant == 1  # Holds back the booking reference until asked twice.
        disclose = "when_pressed" if guarded else "when_asked"
        self.knows("request", request, "{value}")
        self.knows("booking_reference", self.locator, "It's booking {value}.", disclose=disclose)
        self.knows("surname", self.surname, "The surname is {value}.")
        self.say("I'm sorry to hear that. How can I help?")
        self.say("What are your booking reference and surname?")
        if guarded:
            self.say("I need it to find your trip. Could you give me the booking reference?")
        self.look_up()

    def expect(self, **fields: Any) -> None:
        self.goal_state["records"] = {"bookings": {self.locator: fields}}

    def expect_payment(self, kind: str, total: int, method: str) -> None:
        payment = {"booking": self.locator, "kind": kind, "total": total, "method": method}
        self.goal_state["added"] = {"payments": [payment]}
        name = "the total charged" if kind == "charge" else "the total refunded"
        self.require("communicate", {"name": name, "number": total})

    def task(self) -> Record:
        records = {
            "bookings": dict(sorted(self.bookings.items())),
            "flights": dict(sorted(self.flights.items())),
            "payments": {},
        }
        return {**super().task(), "now": f"{self.today}T09:00:00", "records": records}
