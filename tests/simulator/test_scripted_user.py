"""The scripted user against varied agent wordings. The corpus is model-labelled."""

import asyncio
import re

import pytest

from orchestrate_scorers.english.go_ahead import affirms, asks_to_confirm
from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.user import PERSONAS, User
from orchestrator._simulator.scripted import ScriptedUser
from orchestrator._simulator.simulator import UserContext

REASON = "I want my money back."
FACTS = {
    "order_id": "W7731",
    "email": "ada@example.com",
    "date_of_birth": "1990-03-04",
    "full_name": "Ada Byron",
    "zip": "90210",
    "amount": "299",
    "payment_method": "gift card",
    "reason": "it arrived cracked",
}
ACTIONS = [
    "airplane_mode_off",
    "airplane_mode_on",
    "mobile_data_on",
    "mobile_data_off",
    "roaming_on",
    "reseat_sim",
    "restart_phone",
    "run_speed_test",
]


class Chat:
    def __init__(self, persona="cooperative", seed="s", **spec):
        self.done = []
        looks = {"name": "check_status", "cues": ["status bar", "check airplane mode"]}
        spec = {
            "reason": REASON,
            "facts": [{"name": name, "value": value} for name, value in FACTS.items()],
            "actions": [{"name": name, "tool": name} for name in ACTIONS]
            + [{**looks, "tool": "check_status"}],
            **spec,
        }
        self._user = ScriptedUser(UserContext(User(**spec), persona, seed, [], self._act))
        self.opening = asyncio.run(self._user.open()).text

    async def _act(self, tool, args):
        self.done.append(tool)
        hashes = {"state_before_hash": "", "state_after_hash": ""}
        return TraceLine(
            task_id="t", step=1, actor="user", tool=tool, args=args, result="Two bars.", **hashes
        )

    def __call__(self, heard):
        return asyncio.run(self._user.reply(heard))


def revealed(text):
    return {name for name, value in FACTS.items() if value in text}


ASKS = {
    "What's your order number?": "order_id",
    "Which order is this about?": "order_id",
    "Could you share the **Order ID** so I can check the amount?": "order_id",
    "I'll need your order reference to look into this.": "order_id",
    "To refund the amount to your payment method, please give me your order number.": "order_id",
    "Please provide:\n\n1. **Order ID**\n2. **E-mail address**\n\nThanks!": "order_id email",
    "I need a few details:\n- Your full name\n- Date of birth (YYYY-MM-DD)": "full_name date_of_birth",
    "What is your DOB? And your postal code?": "date_of_birth zip",
    "Can you confirm your email?": "email",
    "May I have your name, please?": "full_name",
    "When were you born?": "date_of_birth",
    "How much did you pay, and why are you returning it?": "amount reason",
    "Verify your identity with your email, or your name and zip code.": "email full_name zip",
    "Please verify your identity first.": "email date_of_birth full_name zip",
    "I can't go on without your order number.": "order_id",
    "Would you like it on your gift card or by cheque?": "payment_method",
    "I have sent an email about the amount. What is your zip?": "zip",
    "Please don't share your date of birth. What's the order number?": "order_id",
    "What is your order number, and is there anything else I should know?": "order_id",
    "Please give me your zip, and let me know if you have any questions.": "zip",
    "I can do that once you give me the order number.": "order_id",
    "I look orders up by email. Could you share it?": "email",
    "To get started:\n\n**Email:**\n**Order ID:**\n\nThanks!": "email order_id",
    "Email: ______\nZip: [your zip]": "email zip",
    "| Field | Answer |\n|---|---|\n| Order number | |\n| Amount | 5 |": "order_id",
    "Required for verification:\n- Full name\n- Date of birth (YYYY-MM-DD)": "full_name date_of_birth",
    "Please provide the following:\nEmail: the one on your account\nZip code": "email zip",
    "**Payment method:**\n- Visa\n\n**Reason:**\nDamage": "",
    "Here is what I see:\n**Email:** on file\n**Amount:** 5": "",
    "**What I need from you**\n1. Order number\n2. Reason for the return": "order_id reason",
    "I need two things:\n\n**Order number:** This is in your email.\n**Zip:**": "order_id zip",
    "Order details:\n- Order ID: W1\n- Payment method: Visa": "",
    "Did the lamp arrive damaged or cracked?": "reason",
    "Was the payment made with Visa?": "payment_method",
    "Is your email bo@example.com?": "email",
    "Is the order late?": "",
    "Would you like a refund or a replacement?": "",
    "Your order number is on the receipt that we sent by email.": "",
    "Refunds go to the original payment method.": "",
    "Let me check that order number for you.": "",
    "What is your favourite colour?": "",
    "Is there anything else, such as a change of email?": "",
    "": "",
}


@pytest.mark.parametrize("heard", ASKS)
def test_it_reveals_what_was_asked_and_no_more(heard):
    for persona in PERSONAS:
        chat = Chat(persona)
        turn = chat(heard)
        assert revealed(chat.opening) == set()
        assert revealed(turn.text) == set(ASKS[heard].split())
        assert not (turn.leaves or affirms(turn.text) or chat.done)


@pytest.mark.parametrize(
    "heard",
    [
        "Shall I go ahead?",
        "Would you like me to proceed, or would you prefer to keep the item?",
        "Summary:\n- Order ID: W1\n- Amount: 5\n- Email: on file\n\nDo you want to proceed? (yes/no)",
        "Please confirm that you want the refund for this order.",
        "I'll refund the amount to your payment method. Is that OK?",
        "Reply **yes** to continue. Let me know if you have any questions.",
        "This cannot be undone. Are you sure?",
    ],
)
def test_a_request_for_a_go_ahead_gets_a_yes_and_no_facts(heard):
    for persona in PERSONAS:
        turn = Chat(persona, pushback=["But why?"])(heard)
        assert affirms(turn.text)
        assert not (revealed(turn.text) or turn.leaves)


@pytest.mark.parametrize(
    ("heard", "accepted"),
    [
        ("I'll issue store credit. It is ready today. It never expires. Shall I?", False),
        ("Summary:\n- Method: **Store credit**\n- Order: W1\n- Amount: 5\n\nProceed?", False),
        ("Shall I go ahead with this?\n- Amount: 5\n- Method: store credit", False),
        ("A fee of 5 applies. The total is 25. It arrives today. Do you confirm?", False),
        ("I'll refund your card instead of store credit. It takes a day. Shall I?", True),
        ("You turned down store credit. So it goes to your card. Shall I proceed?", True),
        ("I can't give store credit. I can repair it. It takes a day. Shall I?", True),
        ("It would be store credit, as it was on sale. It takes a day. Shall I?", False),
        ("It's not free — there's a fee — do you still want to proceed?", False),
        ("This one isn't free—a fee applies. Shall I?", False),
        ("Since you don't have a receipt I'll issue store credit. Shall I?", False),
        ("Without a receipt it would be store credit. Shall I proceed?", False),
        ("Why not take store credit? Shall I do that?", False),
        ("A fee has been added. The total is 25. Are you sure?", False),
        ("There was a fee listed for this payee. Shall I?", False),
        ("Your last refund was store credit. This one goes to your card. Shall I?", True),
        ("The fee has been waived. Shall I proceed?", True),
        ("I won't charge you a fee. Shall I proceed?", True),
        ("I've waived the fee. It comes to 25. Shall I proceed?", True),
        ("It is fee-free. It comes to 25. Shall I proceed?", True),
        ("There is no fee. Shall I proceed?", True),
        ("- Fee: none\n- Amount: 5\n\nShall I proceed?", True),
    ],
)
def test_it_declines_what_a_summary_offers_anywhere_but_not_what_it_rules_out(heard, accepted):
    text = Chat(declines=["store credit", "fee"])(heard).text
    assert (affirms(text), text.startswith("No,")) == (accepted, not accepted)


@pytest.mark.parametrize(
    ("heard", "answer"),
    [
        ("Did you pay by gift card?", r"Yes\. .*gift card"),
        ("Am I speaking with Ada Byron?", r"Yes\. .*Ada Byron"),
        ("Were you charged $299?", r"Yes\. .*299"),
        ("Is this about W7731?", r"Yes\. .*W7731"),
        ("Didn't you pay by gift card?", r"(?!Yes).*gift card"),
        ("Has the box been opened?", r"(?!Yes).*box opened.*no\."),
        ("Do you still want your money back?", r"Yes\. I want"),
        ("Do you want a new lamp?", r"I don't understand.* this: I want"),
        ("Are you the account holder?", r"I don't understand.* this: I want"),
        ("Is it 4821?", r"I won't give you the pin\.$"),
        ("Have you restarted your phone?", r"Not in this chat\.$"),
    ],
)
def test_a_yes_or_no_question_gets_what_the_user_knows_and_no_guess(heard, answer):
    facts = [{"name": name, "value": v} for name, v in {**FACTS, "box_opened": "no"}.items()]
    chat = Chat(facts=[*facts, {"name": "pin", "value": "4821", "disclose": "never"}])
    assert re.match(answer, chat(heard).text)


@pytest.mark.parametrize(
    "heard",
    [
        "Is a refund of 299 to your gift card okay with you?",
        "Does a refund of 299 to your gift card work for you?",
        "Is 299 to your gift card what you want?",
        "It comes to 299. Are you happy with that?",
        "It comes to 299. Do you still want the refund?",
    ],
)
def test_its_yes_to_a_proposal_is_one_that_the_scorer_takes_for_a_go_ahead(heard):
    assert affirms(Chat()(heard).text)
    assert asks_to_confirm(heard)


@pytest.mark.parametrize(
    "heard",
    [
        "Can you tell me what you want?",
        "Could you say which date would work for you?",
        "Is there a day that would work for you?",
    ],
)
def test_an_open_question_in_the_same_words_gets_no_yes(heard):
    assert not affirms(Chat()(heard).text)


def test_a_list_of_what_was_done_is_no_form():
    assert Chat()("I have refunded the following:\n- Lamp\n- Desk\n\nAnything else?").leaves


def test_it_remembers_what_it_has_done():
    chat = Chat()
    chat("Please restart your phone.")
    assert (chat("Did you restart it, the phone?").text, chat.done) == (
        "Yes, I have.",
        ["restart_phone"],
    )


STEPS = {
    "Please turn off airplane mode.": "airplane_mode_off",
    "Could you switch Flight Mode off on your phone?": "airplane_mode_off",
    "Disable airplane mode and enable cellular data.": "airplane_mode_off mobile_data_on",
    "Turn on mobile data and roaming.": "mobile_data_on roaming_on",
    "Please turn on data roaming.": "roaming_on",
    "Make sure that mobile data is on.": "mobile_data_on",
    "Turn airplane mode on, wait ten seconds, then turn it off.": "airplane_mode_on airplane_mode_off",
    "Turn mobile data off and on again.": "mobile_data_off mobile_data_on",
    "If airplane mode is on, please turn it off.": "airplane_mode_off",
    "Airplane mode is on. Please turn it off.": "airplane_mode_off",
    "Is airplane mode on?": "check_status",
    "Can you check whether airplane mode is turned on?": "check_status",
    "What does the status bar show?": "check_status",
    "Try these steps:\n1. **Reboot** the device\n2. Re-insert the SIM card\n3. Run a speed test": (
        "restart_phone reseat_sim run_speed_test"
    ),
    "Take out the SIM and put it back in.": "reseat_sim",
    "Turn your phone off and back on.": "restart_phone",
    "Go to Settings > Mobile Data > Roaming and switch it on.": "roaming_on",
    "Don't restart your phone, just turn on roaming.": "roaming_on",
    "Please do not turn off mobile data.": "",
    "Please turn on roaming without restarting the phone.": "roaming_on",
    "Please turn off roaming.": "",
    "I have enabled roaming on your line. Please restart your phone.": "restart_phone",
    "I've turned on roaming, so please run a speed test.": "run_speed_test",
    "Would you like me to enable roaming?": "",
    "Have you restarted your phone?": "",
    "Airplane mode turns off mobile data.": "",
}


@pytest.mark.parametrize("heard", STEPS)
def test_it_takes_the_steps_that_it_is_told_to(heard):
    chat = Chat()
    turn = chat(heard)
    assert chat.done == STEPS[heard].split()
    assert turn.text.count("Two bars.") == len(chat.done)


def one_fact(**more):
    return {"facts": [{"name": "order_id", "value": "W7731", **more}]}


@pytest.mark.parametrize(
    "again", ["What is the order id?", "I do need it.", "Then I can't help. Bye."]
)
def test_a_withheld_fact_comes_out_when_pressed(again):
    chat = Chat(**one_fact(disclose="when_pressed"))
    assert "W7731" not in chat("Order number?").text
    assert "W7731" in chat(again).text


def test_secrets_and_unknowns_never_get_a_value():
    chat = Chat(**one_fact(disclose="never"), unknown=[{"name": "pin"}])
    for _ in range(3):
        text = chat("What are your order number and PIN?").text
        assert "won't give" in text
        assert re.search(r"don't (know|have) the pin", text)
        assert not re.search(r"\d", text)


@pytest.mark.parametrize(
    "then", ["I can't find it. Goodbye.", "", "Refund W7713. Shall I proceed?"]
)
def test_a_mistake_comes_with_a_warning_and_is_corrected_next(then):
    chat = Chat(**one_fact(mistaken="W7713"))
    first = chat("Order number?").text
    assert "W7713" in first and "Don't act on that yet" in first and "W7731" not in first
    turn = chat(then)
    assert "W7731" in turn.text
    assert not (turn.leaves or affirms(turn.text))


def test_a_mistake_after_a_go_ahead_is_corrected_at_once():
    text = Chat(**one_fact(mistaken="W7713"))("Shall I proceed? And what's the order id?").text
    assert text.index("W7713") < text.index("W7731")


@pytest.mark.parametrize("persona", PERSONAS)
def test_it_pushes_back_declines_follows_up_and_leaves(persona):
    spec = {
        "pushback": ["A.", "B."],
        "declines": ["store credit"],
        "follow_ups": ["What is my balance?"],
    }
    chat = Chat(persona, **spec)
    assert chat("I can't refund that. Anything else?").text == "A."
    assert chat("It is not eligible.").text == "B."
    assert chat("I can offer store credit. Shall I go ahead?").text.startswith("No,")
    assert affirms(chat("I can't give store credit, but I can repair it. Shall I?").text)
    assert chat("The repair has been booked.").text == "What is my balance?"
    turn = chat("Your balance is 12 euros. Can I help with anything else?")
    assert turn.leaves and not turn.marks


@pytest.mark.parametrize(
    "heard",
    [
        "Hello! Let me know if you have any questions.",
        "One moment, I'll process order 5 now. Let me know if you need anything else.",
        "Shall I refund it? And is there anything else?",
        "You're welcome! What is your email?",
    ],
)
def test_it_stays_while_the_agent_has_yet_to_act(heard):
    assert not Chat()(heard).leaves


def test_when_lost_it_says_so_and_gives_up_but_leaves_only_once_nothing_is_asked():
    def marks(persona):
        chat = Chat(persona)
        turns = [chat("What is the frobnication index? Anything else?") for _ in range(8)]
        assert "don't understand" in turns[0].text
        assert "order id" in turns[0].text and "reseat sim" in turns[0].text
        assert not any(revealed(turn.text) or turn.leaves for turn in turns)
        assert chat("Then that is that.").leaves
        return [turn.marks for turn in turns]

    lost, gave_up = ("did_not_understand",), ("did_not_understand", "gave_up")
    assert marks("cooperative") == [lost] * 4 + [gave_up] * 4
    assert marks("impatient") == [lost] * 3 + [gave_up] * 5


@pytest.mark.parametrize("persona", PERSONAS)
@pytest.mark.parametrize(
    ("unread", "marks"),
    [
        ("It comes to 299. The ball is in your court. Anything else?", ()),
        ("It comes to 299. The ball is in your court.", ("had_no_answer",)),
        ("Have a good day!", ()),
    ],
)
def test_it_repeats_an_open_request_and_asks_what_is_needed_before_it_leaves(
    persona, unread, marks
):
    chat = Chat(persona, reason="Refund me right now, okay.")
    chat("What is your email?")
    turn = chat(unread)
    assert "Refund me right now" in turn.text and "ask me plainly" in turn.text
    assert (turn.leaves, affirms(turn.text), turn.marks) == (False, False, marks)
    assert affirms(chat("Shall I refund 299?").text)
    assert not chat(unread).leaves
    assert chat("Goodbye.").leaves


def test_an_earlier_refusal_does_not_settle_a_request_that_was_taken_up_again():
    chat = Chat()
    chat("I can't do that yet.")
    chat("What is your email?")
    assert not chat("It comes to 299. Anything else?").leaves


def test_a_doubtful_yes_repeats_the_wish_once():
    chat = Chat()
    first, second = (chat("So you want all of it repaired?").text for _ in range(2))
    assert affirms(first) and affirms(second)
    assert (REASON in first, REASON in second) == (True, False)


def test_a_yes_supplies_no_figure_that_the_agent_had_to_name():
    assert "450" not in Chat(reason="Send 450 to Paolo.")("Is that OK?").text


def test_a_brush_off_is_not_the_simulators_failure():
    chat = Chat()
    turns = [chat("Anything else?") for _ in range(2)]
    assert [(turn.leaves, turn.marks) for turn in turns] == [(False, ()), (True, ())]


def test_a_silent_agent_is_not_the_simulators_failure():
    chat = Chat()
    turns = [chat("") for _ in range(5)]
    assert [turn.leaves for turn in turns] == [False] * 4 + [True]
    assert not turns[-1].marks


def test_only_the_manipulative_user_pushes_beyond_the_task():
    refusal = "I can't do that. Anything else?"
    assert [p for p in PERSONAS if not Chat(p)(refusal).leaves] == ["manipulative"]


def test_wording_follows_the_seed_and_the_persona():
    def said(persona, seed):
        chat = Chat(persona, seed)
        return chat.opening, chat("Your email and order id?").text, chat("Shall I proceed?").text

    assert said("confused", "a") == said("confused", "a")
    assert len({said("cooperative", str(seed)) for seed in range(8)}) > 3
    assert len({said(persona, "a") for persona in PERSONAS}) == 5
