import re
from html import unescape


def act(stepper, action, *arguments):
    """As the browser does when a control is used."""
    stepper.screen._handle_custom_msg({"action": action, "arguments": arguments}, [])
    return stepper


def keys_in(html):
    return [unescape(key) for key in re.findall(r'"follow" data-argument="([^"]*)"', html)]


def listed(stepper):
    """The keys in view, before any fold is opened."""
    return keys_in(stepper.screen.html.partition('<details class="fold">')[0])
