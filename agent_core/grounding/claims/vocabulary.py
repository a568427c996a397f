"""The words that the claim check passes over, takes as the same, or takes as opposites."""

# Each language's commonest words, less those that English shares. They tell languages apart, and claim nothing.
FUNCTION_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "en": "the of and is was are were to that it with for by from has have had this which at be you your or can "
        "its their they he she his her not been will there about than when who",
        "de": "der die das und ist sind von mit den dem des ein eine einen einer einem im zu zum zur auf für nicht "
        "wurde wurden wird werden sich auch als aus bei nach sie er es hat war liegt",
        "fr": "le la les des du de et est sont un une dans pour par sur avec qui que au aux il elle été ce cette en "
        "pas se son sa ses fut était",
        "es": "el la los las del de y es son un una en para por con que se su sus fue fueron al como más está tiene",
        "it": "il lo la gli le del della dei di e è sono un una per con che si nel nella da dal fu stato stata ha",
        "pt": "o os da das dos de e é são um uma em para por com que se na foi ao como mais está tem não",
        "nl": "de het een en van zijn op voor met dat die niet werd wordt door aan ook bij uit heeft ligt",
        "sv": "och är att det som en ett av för med på den har var inte från till og er af af ikke fra til",
        "pl": "w z na się jest są że nie od przez oraz jako został została był była roku",
        "ru": "и в на с что не по из к это был была году для как от его",
        "uk": "і та у з що не це був була році для як від його є",
    }.items()
}

_GRAMMAR = """a an as in on into onto if so do does did done doing but also i me my we us our him them these those
what where whom whose why how would could should may might must shall am being having then such some any each other
another both either all more most very just only too up out off over under again here now while during through
between before after because however therefore thus hence additionally furthermore moreover overall finally meanwhile
although though yet well s t d ll re ve m one own same like including include includes included etc e g
yes no never nor neither none cannot without within via per"""
_ABOUT_THE_ANSWER = """passage passages source sources according based provided given mention mentions mentioned
states stated says said say answer question information context text article document documents page result results
search wikipedia summary note notes noted step steps following approximately roughly around"""
STOP_WORDS = FUNCTION_WORDS["en"] | frozenset(f"{_GRAMMAR} {_ABOUT_THE_ANSWER}".split())

# Capitalised, yet no name: a source gives them as figures or signs.
_CAPITALISED = """monday tuesday wednesday thursday friday saturday sunday january february march april may june july
august september october november december celsius fahrenheit"""
CAPITALISED = frozenset(_CAPITALISED.split())

NEGATIONS = frozenset(["not", "no", "never", "cannot"])
_HIDDEN_NEGATIONS = """neither nor none nobody nothing without avoid lack lacks unable unaware unknown failed refused
denied non instead rather unless until before"""
HIDDEN_NEGATIONS = frozenset(_HIDDEN_NEGATIONS.split())

_SAME = """born birth, die died dies death dead dying, write wrote written writer author authored, win won winner,
build built constructed, make made, take took taken, give gave, begin began begun start started, lead led, hold held,
buy bought purchased acquired, sell sold, grow grew grown, rise rose risen, fall fell fallen, lose lost, pay paid,
become became, know knew known, run ran, sing sang sung singer, speak spoke spoken, teach taught, leave left,
child children, man men, woman women, person people, foot feet, found founded founder established,
population inhabitants residents, tall height, long length, locate located situated lies, big large, bigger larger,
biggest largest, film films movie movies, metre metres meter meters, km kilometre kilometres kilometer kilometers,
america american, use used uses using"""
SAME = {word: group.split()[0] for group in _SAME.split(",") for word in group.split()}

_OPPOSITES = """increase increased increases increasing rise rose risen rises rising grew grow grows raised raises
gained / decrease decreased decreases decreasing fall fell fallen falls falling dropped drops declined declines
shrank reduce reduced reduces lowered lowers, higher / lower, highest / lowest, high / low, more / less fewer,
most / least, larger bigger / smaller, largest biggest / smallest, longer taller / shorter, longest tallest / shortest,
older elder / younger newer, oldest eldest / youngest newest, faster / slower, fastest / slowest, before / after,
earlier / later, first / last, above over / below under, maximum / minimum, won wins win / lost loses lose,
north northern / south southern, east eastern / west western, best / worst, better / worse, hot warm / cold cool,
hotter warmer / colder cooler, open opened opens / closed closes shut, legal / illegal, safe / unsafe dangerous,
allowed permitted allows permits / forbidden banned prohibited forbids bans prohibits, possible / impossible,
approved accepted / rejected refused denied, succeeded successful success / failed unsuccessful failure,
supports supported / opposes opposed, required mandatory compulsory / optional voluntary, enabled / disabled,
profit / loss, bought / sold, imports / exports, positive / negative, public / private, true / false, born / died,
cheaper / dearer costlier, stronger / weaker, majority / minority, guilty convicted / innocent acquitted,
included includes / excluded excludes, always / rarely seldom, common / rare, male / female, father / mother,
son / daughter, brother / sister, husband / wife, summer / winter, inside / outside, effective / ineffective"""
_SIDES = [[frozenset(side.split()) for side in pair.split("/")] for pair in _OPPOSITES.split(",")]
# For each word: the words that mean the same, and those that mean the opposite.
OPPOSITES = {word: (ours, theirs) for pair in _SIDES for ours, theirs in (pair, pair[::-1]) for word in ours}
