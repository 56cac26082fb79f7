"""Calls clinic_agent.py on the fake provider, with no key: python try_clinic_agent.py [openai|gemini]"""

import asyncio
import sys

import clinic_agent

from turnkeeper.testing import FakeProvider


class Clinic:
    """Stands in for the clinic's own systems."""

    disclaimer = bytes(5 * 48_000)
    last_call = (
        {"role": "user", "content": "My knee hurts."},
        {"role": "assistant", "content": "Rest it for a week."},
    )

    async def check_insurance(self):
        await asyncio.sleep(30)
        return "The visit is covered."

    async def summarise(self, messages):
        await asyncio.sleep(3)  # a text model goes here
        return "So far: " + " ".join(
            each["content"] for each in messages if "allergic" in str(each["content"])
        )


def call(provider, minutes):
    """Returns the fake provider, the conversation, and what the page was sent."""
    fake, page = FakeProvider(provider, strict=True), []
    model, caller = fake.model, fake.caller
    model.replies("Hello again. How is the knee?", to="Greet")
    model.calls("check_insurance", to="covered?")
    model.replies("I am checking.", to="Checking")
    model.calls("to_billing", to="bill", saying="Putting you through.")
    model.replies("Billing here.", to="taken over")
    model.replies("Your insurance covers it.", to="is covered")
    model.calls("hang_up", to="That is all")
    model.replies("I will end the call.", to="will end")
    model.replies("Goodbye. At night, go to the hospital.", to="At night")

    async def script():
        await caller.breaks_in("Yes, yes, I know.", after=1)  # the microphone is muted
        await caller.says("Better. I am allergic to penicillin.")
        await caller.says("Is a visit covered?")
        await caller.says("And about my bill.")
        await caller.hears("covers it.")
        while asyncio.get_running_loop().time() < 60 * minutes:
            await caller.says("One more question.")
            await asyncio.sleep(15)
        await caller.says("That is all.")
        await caller.hears("Goodbye.")
        await caller.breaks_in("Wait!")

    connect = getattr(clinic_agent, f"connect_{provider}")
    conversation = fake.run(
        lambda: clinic_agent.answer(provider, connect, caller, page.append, Clinic()), script
    )
    return fake, conversation, page


if __name__ == "__main__":
    fake, conversation, _ = call(sys.argv[1] if sys.argv[1:] else "openai", minutes=0)
    for message in conversation.history:
        print(f"{message.start:5.1f} s  {message.role:9}  {message.text}")
    print(f"\n{len(fake.model.sessions)} sessions; {conversation.usage}")
