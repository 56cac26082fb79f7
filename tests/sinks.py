class PlainSink:
    def __init__(self):
        self.messages, self.frames, self.calls = [], [], []
        self.failing = set()

    def _called(self, name):
        if name in self.failing:
            self.failing.remove(name)
            raise OSError(name)
        self.calls.append(name)

    def send_to_client(self, frame):
        self._called("frame")
        self.frames.append(frame)

    def add_user_message(self, text):
        self._called("user")
        self.messages.append(("user", text))

    def add_assistant_message(self, text):
        self._called("assistant")
        self.messages.append(("assistant", text))

    @property
    def texts(self):
        return [text for _, text in self.messages]

    @property
    def shown(self):
        return [frame["text"] for frame in self.frames]


class ListSink(PlainSink):
    def reserve_user_message(self, text):
        self._called("reserve")
        self.messages.append(("user", text))
        return len(self.messages) - 1

    def seal_user_message(self, slot, text=None):
        self._called("seal")
        if text and text.strip():
            self.messages[slot] = ("user", text.strip())
        return True
