"""Which emoji count as a good rating, and which as a bad one."""

from agent_core.conversation.events import bare_emoji

_GOOD = (
    "👍 +1 thumbsup thumbsup_all ❤ heart ♥ hearts 💯 100 🎉 tada 🙌 raised_hands 👏 clap ✅ white_check_mark "
    "✔ heavy_check_mark ☑ ballot_box_with_check 👌 ok_hand 🔥 fire ⭐ star 🌟 star2 🤩 star-struck 😍 heart_eyes "
    "🙏 pray 🎯 dart 😀 grinning 😃 smiley 😄 smile 😊 blush 💪 muscle 🥳 partying_face"
)
_BAD = (
    "👎 -1 thumbsdown ❌ x ✖ heavy_multiplication_x 🚫 no_entry_sign ⛔ no_entry 😕 confused 😞 disappointed "
    "🙁 slightly_frowning_face ☹ white_frowning_face 😠 angry 😡 rage 😒 unamused 🙄 face_with_rolling_eyes "
    "💩 hankey poop 🤦 face_palm facepalm man-facepalming woman-facepalming 🤥 lying_face"
)


def emoji_is_good(emoji: str) -> bool | None:
    """Return True for a good rating, False for a bad one, and None for an emoji that is neither."""
    bare = bare_emoji(emoji)
    return True if bare in _GOOD.split() else False if bare in _BAD.split() else None
