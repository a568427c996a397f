"""x"""


class SmallModelJudge: ...
