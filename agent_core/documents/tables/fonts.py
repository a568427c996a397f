"""Fonts for whatever script a chart's words are in."""

from importlib.resources import files


def fonts_for(text: str) -> tuple[list[str], str]:
    """The families to fall back through, and the characters that none has.

    matplotlib's own font has Latin, Greek, Cyrillic, Hebrew and Arabic, and Noto has Chinese, Japanese and Korean.
    Any other script needs a font on the machine.
    """
    from matplotlib.font_manager import fontManager, get_font

    if not any(font.name == "Noto Sans CJK JP" for font in fontManager.ttflist):
        fontManager.addfont(str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf"))
    first = ("DejaVu Sans", "Noto Sans CJK JP")
    upright = [f for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400) and "Last Resort" not in f.name]
    families, lacking = [first[0]], {ord(sign) for sign in text if sign.isprintable()}
    for font in sorted(upright, key=lambda font: ((*first, font.name).index(font.name), "Sans" not in font.name)):
        if not lacking:
            break
        if covered := lacking & get_font(font.fname).get_charmap().keys():
            families.append(font.name)
            lacking -= covered
    return list(dict.fromkeys(families)), "".join(map(chr, sorted(lacking)))
