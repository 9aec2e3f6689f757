"""Word lists. Most shape the index, so a change needs a migration that rebuilds the view."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Indexed like any word, but left out of a question that has others.
STOP_WORDS = _words("""
    a about after again all also am an and any anything are arent as at be because been before
    being both but by can cannot cant could couldnt d did didnt do does doesnt doing dont during
    each else ever for from had hadnt has hasnt have havent having he her here hers herself him
    himself his how i if im in into is isnt it its itself ive just ll m many may me might more most
    much must my myself no nor not of off on once only or other our ours ourselves out over own
    please re s shall she should shouldnt so some something such t than that thats the their theirs
    them themselves then there these they theyre this those through to too until up us ve very was
    wasnt we were werent weve what whats when where whether which while who whom whose why will with
    wont would wouldnt yet you your youre yours yourself youve
    das dem den der des die ein eine ist mit nicht und von wie wir zu
    de du el en es est et il la las le les los para por pour que qui un una une y
    в где и как когда мы на не по с что это
""")

# What a prompt holds when it only steers the conversation, as in "ok thanks, go ahead".
FILLER_WORDS = _words("""
    agreed ahead alright awesome bye carry continue cool done excellent fine go good got great
    hello hey hi hmm instead keep lets lgtm look looks makes morning next nice nope now oh ok okay
    one perfect proceed ready really retry right sense sorry sounds stop sure thank thanks try
    undo wait well wow yeah yep yes
""")

# Words that name no subject by themselves, as in "make it shorter" or "let me think".
VAGUE_WORDS = _words("""
    actually answer better bit change check come day exactly explain finish first fix get give help
    idea know last later leave let like little longer mean mind moment need never new problem put
    rest run say second see shorter show start step stuff take tell thing think time today use want
    way work wrong
""")

# These two are not in the index. The first holds "yes", "no", "thanks", "please" and "go on".
FOREIGN_FILLER_WORDS = _words("""
    ja nein danke bitte weiter mach gut genau oui non merci vas continuez daccord sí gracias favor
    vale dale sigue adelante hazlo sim não obrigado obrigada pode grazie vai avanti continua nee
    bedankt tak nie dzięki dalej evet hayır devam teşekkürler да нет спасибо пожалуйста давай
    дальше продолжай хорошо 好 好的 是的 可以 继续 谢谢 はい いいえ 続けて ありがとう お願いします
    네 아니요 계속 감사합니다
""")

# The steps of any work on software, and the words by which people point at what was just said.
ROUTINE_WORDS = _words("""
    add address amend apply approach branch bug build changes ci clean code comment commit conflict
    create delete description diff doc draft edit error fail failure file format git green implement
    investigate issue item lint list main master merge message open option pass plan point pr pull
    push read rebase remaining remove request rerun resolve revert review ship squash stage stash
    status suggestion summary task test todo update verify write
    analyse analyze complete discuss picture question successfully understand
    codebase current everything feedback final following linter thoughts
    above below third two three four five
""")

# Forms that no stemmer joins: a question says "buy" where the memory says "bought".
_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk
    drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found
    fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held
    index:indices keep:kept know:knew,known lead:led learn:learnt leave:left lend:lent lose:lost
    make:made man:men mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran say:said
    see:saw,seen sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept
    speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum take:took,taken
    teach:taught tell:told think:thought throw:threw,thrown tooth:teeth understand:understood
    wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base
    for base, _, forms in (entry.partition(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

# Names that people type in lower case, and that are no everyday word.
TOOLS = _words("""
    ansible apache aws azure bash bazel cassandra clickhouse cloudflare cmake conda css datadog
    django docker dynamodb elasticsearch eslint fastapi firebase gcp git github gitlab golang
    gradle grafana graphql grpc gunicorn heroku html javascript jenkins jira json jupyter k8s kafka
    kotlin kubectl kubernetes laravel linux macos mariadb memcached mongodb mypy mysql neovim
    nextjs nginx nodejs npm numpy oauth openapi php pip pnpm podman postgres postgresql prisma
    prometheus protobuf pydantic pytest python pytorch rabbitmq redis ruff s3 sqlalchemy sqlite ssh
    svelte systemd tensorflow terraform tmux typescript ubuntu uv vercel vim vite vitest vue
    webpack yaml zsh
""")

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# A memory with one of these says when something happened.
TIME_WORDS = _words("""
    ago last lately month months next recently since today tomorrow tonight week weekend weeks year
    years yesterday
""") | {*MONTHS, *WEEKDAYS} - {"may"}

FIRST_PERSON = _words("i im ive me my our we weve")

# Speakers that are no one's name: "the user table" is not about what the user said.
ROLES = _words("agent ai assistant bot developer human model system tool user") | STOP_WORDS
