"""The English words that the judge knows. Every other word is just something to compare."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _table(groups: dict[str, str]) -> dict[str, str]:
    return {word: name for name, words in groups.items() for word in words.split()}


# What a word does in a sentence. Phrases are joined with "_" before they are looked up.
ROLES = _table(
    {
        "filler": "the our my we i us its their his her it they this that these those there do "
        "does did been being all every each any per please just really very currently again "
        "officially finally fully entirely completely everywhere back up down out about around "
        "roughly approximately 's today yesterday recently permanently for_good reminder fyi",
        "a": "a an",
        "be": "is are am be was were = :",
        "modal": "can must should shall will may has_to",
        "prep": "to from in on at of for with by via into onto under over through as within than "
        "above below before after until during off behind inside using when",
        "not": "not no never cannot without",
        "ended": "no_longer",
        "now": "now nowadays anymore henceforth instead",
        "instead": "instead_of",
        "and": "and or but plus &",
        "stop": ". ; ! ? , — – - ( ) 。 ； ！ ？ ， \n",
        "reason": "because since so which as_of",
        "change": "switched moved migrated changed bumped raised lowered increased decreased "
        "reduced upgraded downgraded updated shortened extended lengthened cut doubled halved "
        "renamed rolled reverted rescheduled postponed pushed slipped relocated transferred "
        "handed passed reassigned converted ported rewrote rewritten tightened relaxed loosened "
        "widened narrowed shrank grew rose fell went_up swapped replaced superseded promoted "
        "shifted scaled adjusted revised delayed flipped turned became trimmed resized took_over "
        "rebranded rebooked reworked relicensed traded dialled dialed tuned demoted",
        "removal": "removed dropped ditched retired decommissioned deleted abandoned scrapped "
        "discontinued uninstalled cancelled canceled stopped quit sold left lifted gone "
        "got_rid_of killed sunset revoked repealed deprecated",
    }
)

PHRASES = {
    "no_longer": r"no longer",
    "now": r"from (?:now|here) on|going forward|these days|from today|effective immediately",
    "anymore": r"any more|any longer|after all",
    "instead_of": r"instead of|rather than|in place of|(?<=, )not|previously|formerly|(?<=\()was"
    r"|(?:up|down) from|(?<=, )replacing",
    "because": r"due to|thanks to|in order to|after(?= (?:the|a|an|our|we|last|that)\b)"
    r"|following(?= (?:the|a|an)\b)|to (?:save|avoid|reduce|cut|fix|keep|match|make|stop)\b"
    r"|per the|at (?:their|his|her) request|without(?= (?:downtime|incident|issues?|trouble)\b)",
    "as_of": r"as of|starting(?= (?:today|this|from|in|on)\b)",
    "recently": r"last (?:week|night|month|sprint)|this (?:morning|afternoon)",
    "has_to": r"(?:have|has|needs?) to",
    "for_good": r"for good|at all",
    "went_up": r"(?:went|gone|is|are) (?:up|down)(?= to)|(?:went|gone) (?:up|down)",
    "changed": r"went(?= from \S+ to)|brought forward|(?:cut|moved) (?:down|up|forward)(?= to)",
    "vscode": r"vs code|visual studio code",
    "took_over": r"(?:took|taken|takes|taking) over",
    "got_rid_of": r"got rid of|(?:moved|migrated|switched) (?:off(?: of)?|away from)"
    r"|gave up(?: on)?|shut down|phased out|ripped out|stop using",
    "renamed": r"(?:is|are) now (?:called|named)",
    "to": r"->|→|=>|over to",
    "with": r"in favou?r of",
    "cannot": r"can't|can not",
    "will not": r"won't",
}

# Two notes that differ only in these say the same.
UNSPOKEN = _set(
    "the a an our we is are be it that please just really currently still reminder fyi 's do does "
    "now . , ! : ; — – 。 ， ！"
) | {"\n"}
SAID_ALIKE = {"each": "every", "using": "use", "&": "and"}
# Before a place, these say no more than "is".
PLACING = _set("stored kept located live lives")
# Verbs and nouns that say little: two notes can differ in them and have the same subject.
LIGHT = _set(
    "use run go live keep kept store set have has had get got last serve handle host manage "
    "return take stay power pin write written read make made done happen start base locate "
    "provide back hold held chose choose chosen decided picked agreed settled need require "
    "value version size time date length count number limit period duration interval ttl rate "
    "validity valid retention item name called setting file folder directory provider tool plan "
    "current project team repo schedule frequency ownership own default"
)
# With these a second value joins the first.
ADDITIVE = _set(
    "support include contain accept emit expose offer like love enjoy speak play know learn "
    "depend import export integrate available avoid check cover open block allow have has visit "
    "maintain review sell ship listen send log track monitor test compatible work can may "
    "interested allergic afraid fond keen good talk publish collect study watch attend"
)
# With these a second value takes the place of the first.
EXCLUSIVE = _set(
    "hosted_on hosted_at hosted_in hosted_by licensed_under written_in lives_in live_in lives_at "
    "lives_under live_under based_in located_in located_at works_at work_at works_from reports_to "
    "report_to owned_by led_by headed_by assigned_to pinned_to pinned_at defaults_to default_to "
    "set_to points_to points_at stored_in stored_under kept_in tracked_in managed_with managed_in "
    "bundled_with hashed_with formatted_with generated_with served_by powered_by backed_by "
    "scheduled_for due_on due_by married_to named called chose picked settled_on decided_on"
)
# Things of which there is one: "the default branch is ...".
SINGULAR = _set(
    "default primary favourite favorite preferred current main official name owner lead manager "
    "level mode format theme branch language strategy policy algorithm encoding timezone region "
    "status licence license editor shell title colour color font currency locale backend engine"
)
# Words that tell one of several like things from the others.
SCOPES = _set(
    "staging production prod dev development test testing qa local sandbox preview ci ios android "
    "windows linux macos mobile desktop web frontend backend minimum maximum min max only some "
    "old new enterprise free internal external legacy weekend weekday"
)
# Nouns after which a bare number is a setting. After others it is a label: "room 4".
MEASURES = _set("port version channel level priority quality size limit threshold age floor")

# Members of one family are alternatives to each other, and to no member of another.
FAMILIES = _table(
    {
        "weekday": "monday tuesday wednesday thursday friday saturday sunday mondays tuesdays "
        "wednesdays thursdays fridays saturdays sundays",
        "month": "january february march april june july august september october november "
        "december",
        "database": "postgres postgresql mysql mariadb sqlite mongodb dynamodb cassandra "
        "cockroachdb oracle",
        "store": "s3 gcs r2 minio",
        "format": "json xml yaml toml csv parquet avro protobuf markdown webp png jpeg svg",
        "tracker": "jira linear asana trello clickup youtrack",
        "spoken language": "english german french spanish italian portuguese chinese japanese",
        "cache": "redis memcached valkey",
        "queue": "kafka rabbitmq sqs nats pulsar",
        "packager": "npm pnpm yarn bun pip poetry pipenv uv conda",
        "bundler": "webpack vite rollup esbuild parcel turbopack rspack",
        "test runner": "pytest unittest nose jest vitest mocha jasmine cypress playwright selenium",
        "linter": "ruff flake8 pylint eslint biome tslint",
        "framework": "django flask fastapi rails laravel",
        "view library": "react vue angular svelte",
        "language": "python ruby java kotlin rust typescript javascript scala php elixir golang",
        "cloud": "aws gcp azure heroku netlify vercel hetzner digitalocean fly.io",
        "builder": "jenkins circleci travis buildkite teamcity",
        "editor": "vim neovim emacs vscode pycharm helix zed intellij",
        "shell": "bash zsh fish",
        "indent": "tabs spaces",
    }
)

SYNONYMS = {
    "db": "database",
    "prod": "production",
    "repository": "repo",
    "configuration": "config",
    "postgresql": "postgres",
    "k8s": "kubernetes",
    "application": "app",
    "documentation": "docs",
    "max": "maximum",
    "min": "minimum",
    "deployment": "deploy",
    "requirement": "require",
    "pr": "pull-request",
    "prs": "pull-request",
}

IRREGULAR_PAST = _set(
    "was were had did ran took went got made paid spent met saw found wrote sent bought won lost "
    "gave came broke built ate drank flew drove hit began told said threw caught taught brought"
)
# Past forms that set a state, so that a later note can overturn them.
DECIDING = _set("chose decided picked agreed settled pinned enabled disabled adopted capped")

BASE_FORMS = {"kept": "keep", "ran": "run", "sent": "send", "built": "build", "led": "lead"}
BASE_FORMS |= {"written": "write", "rewrote": "write", "rewritten": "write", "held": "hold"}
BASE_FORMS |= {"retention": "retain", "paid": "pay", "frozen": "freeze", "drawn": "draw"}

# Besides the families' members: what people "move to" without leaving home.
SOFTWARE = _set(
    "linux windows macos mac ubuntu debian fedora arch nixos android ios iphone chrome firefox "
    "safari gmail outlook fastmail notion obsidian slack teams discord github gitlab "
    "docker podman kubernetes cursor claude codex gemini copilot figma spotify mastodon bluesky go"
)
