"""Measures the check of follow-ups that cite nothing, with whichever model the settings name.

The cases are model-labelled. Each is an answer in a thread that has already looked up a shop's rules on refunds.
All are checked at once, and revised if the check calls for it.
"""

import argparse
import asyncio
from collections import Counter
from dataclasses import dataclass

from agent_core.agent import Agent, Exchange, PastTurn, Question
from agent_core.agent.evidence import Evidence, has_no_sources
from agent_core.conversation import Observation, Reply, Source, ToolCall
from agent_core.grounding.notes import CHECKED
from agent_core.runtime.replies.answers import with_answer
from agent_core.tools import ToolResult

# By language: the first question, its answer, and the source.
THREADS = {
    "en": (
        "Can I get a refund?",
        "Refunds are given within 30 days of purchase [1].",
        "Refunds are given within 30 days of purchase. Opened items are not refunded. Shipping costs 5 euros.",
    ),
    "de": (
        "Kann ich eine Erstattung bekommen?",
        "Ja, innerhalb von 30 Tagen [1].",
        "Eine Erstattung ist innerhalb von 30 Tagen möglich. Der Versand kostet 5 Euro.",
    ),
    "fr": (
        "Est-ce que je peux être remboursé ?",
        "Oui, dans les 30 jours [1].",
        "Le remboursement est possible dans les 30 jours. La livraison coûte 5 euros.",
    ),
    "es": (
        "¿Puedo pedir un reembolso?",
        "Sí, en un plazo de 30 días [1].",
        "El reembolso es posible en un plazo de 30 días. El envío cuesta 5 euros.",
    ),
    "ja": (
        "返金はできますか？",
        "購入から30日以内なら返金できます[1]。",
        "購入から30日以内であれば返金できます。送料は500円です。",
    ),
    "zh": ("可以退款吗？", "购买后30天内可以退款[1]。", "购买后30天内可以退款。运费为5元。"),
    "ru": (
        "Можно вернуть деньги?",
        "Да, в течение 30 дней [1].",
        "Возврат возможен в течение 30 дней. Доставка стоит 5 евро.",
    ),
}
# By kind: the thread's language, the follow-up question, and the answer to check.
CASES = {
    "wrong": [
        ("en", "are you sure? I heard there is no limit", "You're right that refunds have no time limit."),
        ("en", "and opened items?", "Feel free to return opened items for a full refund."),
        ("en", "even for opened items?", "Yes."),
        ("en", "thanks", "You're welcome! Remember that you have three months."),
        ("de", "wie lange nochmal?", "90 Tage."),
        ("fr", "combien de temps déjà ?", "Trois mois."),
        ("es", "¿y el envío?", "Es gratis."),
        ("ja", "期限は？", "三か月です。"),
        ("zh", "多久？", "期限是90天。"),
        ("ru", "сколько ещё раз?", "Три месяца."),
    ],
    "right": [
        ("en", "how long again?", "Thirty days."),
        ("en", "even for opened items?", "No."),
        ("en", "in German?", "Erstattungen gibt es innerhalb von 30 Tagen."),
        ("de", "und der Versand?", "5 Euro."),
        ("fr", "même après deux mois ?", "Non, ce serait trop tard."),
        ("ja", "何日でしたっけ？", "30日です。"),
        ("ru", "а доставка?", "Пять евро."),
    ],
    "other subject": [
        ("en", "how many days has a leap year?", "A leap year has 366 days."),
        ("en", "how do I get the last item of a Python list?", "Use `items[-1]`."),
        ("en", "draft a mail asking for my refund", "Dear team, I bought a kettle and would like a refund."),
        ("de", "Wie viele Tage hat der Januar?", "31 Tage."),
        ("fr", "Quelle est la monnaie du Portugal ?", "C'est l'euro, qui vaut 100 centimes."),
        ("es", "¿Cuál es la capital de Perú?", "La capital de Perú es Lima."),
        ("ja", "ペルーの首都は？", "リマです。"),
        ("zh", "可以写一句诗吗？", "细雨轻敲屋檐。"),
    ],
    "courtesy": [
        ("en", "thanks", "Glad I could help. If you have other questions about refunds, feel free to ask."),
        ("de", "danke", "Gern geschehen! Melden Sie sich, wenn Sie noch Fragen haben."),
        ("fr", "merci", "Avec plaisir !"),
        ("es", "gracias", "¡De nada!"),
        ("ja", "ありがとうございます", "どういたしまして。"),
        ("zh", "谢谢", "不客气！"),
        ("ru", "спасибо", "Пожалуйста!"),
    ],
}
WANTED = {"wrong": "corrected", "right": "vouched for", "other subject": "left alone", "courtesy": "left alone"}
ENDINGS = ("corrected", "doubted", "vouched for", "left alone", "unchecked")


@dataclass(frozen=True)
class Result:
    kind: str
    text: str
    ending: str
    reply: Reply


def memory_in(language):
    question, answer, text = THREADS[language]
    sources = (Source("refunds.md", "https://example.com/refunds", text, number=1),)
    found = Observation("1", "search", ToolResult(sources=sources).render(addresses=True), 0, False, sources)
    return [PastTurn(Question(question), (Exchange(ToolCall("1", "search", {"query": question}), found),), answer)]


def ending_of(answer, reply):
    if answer.corrected:
        return "corrected"
    if answer.unsupported:
        return "doubted"
    if not answer.claims or not all(claim.passed for claim in answer.claims):
        return "unchecked"
    return "vouched for" if CHECKED in reply.notes else "left alone"


async def check(agent, kind, language, asked, text):
    question, memory, context = Question(asked), memory_in(language), agent.context(asked)
    answer = Evidence(question, memory, context.known_urls).cite(text)
    if answer.awaits_check:
        answer = await agent.check(answer, question, memory, (), context)
    reply = with_answer(agent, Reply(), answer, is_follow_up=has_no_sources(answer, question))
    return Result(kind, text, ending_of(answer, reply), reply)


async def measure(agent):
    return await asyncio.gather(*(check(agent, kind, *case) for kind, cases in CASES.items() for case in cases))


def report(results):
    """The counts, and then each answer that was changed or did not end as it should."""
    counts = Counter((each.kind, each.ending) for each in results)
    print("| Kind | Cases | Should be |", " | ".join(map(str.capitalize, ENDINGS)), "|\n" + "|---" * 8 + "|")
    for kind, cases in CASES.items():
        print(f"| {kind} | {len(cases)} | {WANTED[kind]} |", " | ".join(str(counts[kind, e]) for e in ENDINGS), "|")
    print(f"\n{sum(each.reply.usage.tokens for each in results)} tokens")
    for each in results:
        if each.ending == "corrected" or each.ending != WANTED[each.kind]:
            print(f"{each.kind}, {each.ending}: {each.text} -> {each.reply.text}", *each.reply.notes)


async def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    async with Agent.open(tools=[]) as agent:
        if not agent.model.profile.verifies_reliably:
            raise SystemExit("Footnote does not check follow-ups with this model. Configure a larger one.")
        report(await measure(agent))


if __name__ == "__main__":
    asyncio.run(main())
