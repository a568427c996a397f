"""The `library` commands, with which admins manage collections from chat.

`command` runs them. `parser` reads what was typed, and `audiences` finds the people that it names.
`rules` says what chat may not do. `overview` shows the collections, `work` adds and syncs them in a turn of its own,
and `removal` asks before it removes one.
"""
