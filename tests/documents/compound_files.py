"""Writes small files in Microsoft's compound format (MS-CFB), and Outlook messages in it (MS-OXMSG)."""

import struct
from datetime import UTC, datetime

_END, _FREE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.table = size, b"", []

    def add(self, data):
        """Store data in a chain of sectors, and return the number of the first."""
        first, count = len(self.table), -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.table += [*range(first + 1, first + count), _END][:count]
        return first if count else _END

    def packed_table(self):
        return struct.pack(f"<{len(self.table)}I", *self.table).ljust(-(-len(self.table) // 128) * 512, b"\xff")


def compound_file(root):
    """`root` maps names to bytes, or to further such mappings. All of it must fit in 60 KB."""
    large, small = _Sectors(512), _Sectors(64)
    entries = [{"name": "Root Entry", "kind": 5}]

    def add_children(parent, children):
        before, link = parent, "child"
        for name in sorted(children, key=lambda name: (len(name), name.upper())):
            before[link] = len(entries)
            entries.append(entry := {"name": name, "kind": 1})
            if isinstance(content := children[name], dict):
                add_children(entry, content)
            else:
                entry.update(kind=2, size=len(content), start=(small if len(content) < 4096 else large).add(content))
            before, link = entry, "right"

    add_children(entries[0], root)
    entries[0].update(start=large.add(small.data), size=len(small.data))
    small_table, directory = large.add(small.packed_table()), large.add(b"".join(map(_entry, entries)))
    table = len(large.table)
    large.table.append(_TABLE)
    counts = (0, 1, directory, 0, 4096, small_table, len(small.packed_table()) // 512, _END, 0, table)
    header = struct.pack("<8s16x5H6x10I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + large.data + large.packed_table()


def _entry(entry):
    name = f"{entry['name']}\0".encode("utf-16-le")
    links = (_FREE, entry.get("right", _FREE), entry.get("child", _FREE))
    return struct.pack(
        "<64sHBB3I36xIQ", name, len(name), entry["kind"], 1, *links, entry.get("start", 0), entry.get("size", 0)
    )


def outlook_storage(properties, header=32, recipients=(), attachments=()):
    """Properties map a number to text, bytes, an integer, a time, or an embedded message's storage."""
    storage, table = {}, bytes(header)
    for number, value in properties.items():
        if isinstance(value, datetime):
            kind, payload = 0x40, int((value - datetime(1601, 1, 1, tzinfo=UTC)).total_seconds()) * 10**7
        elif isinstance(value, int):
            kind, payload = 0x03, value
        else:
            kind, payload = {str: 0x1F, bytes: 0x102, dict: 0x0D}[type(value)], len(value)
            storage[f"__substg1.0_{number:04X}{kind:04X}"] = value.encode("utf-16-le") if kind == 0x1F else value
        table += struct.pack("<HHIQ", kind, number, 6, payload)
    for prefix, parts in (("recip", recipients), ("attach", attachments)):
        storage |= {f"__{prefix}_version1.0_#{at:08X}": outlook_storage(part, 8) for at, part in enumerate(parts)}
    return storage | {"__properties_version1.0": table}
