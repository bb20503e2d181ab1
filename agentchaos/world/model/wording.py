"""The words by which the fake model knows what an agent is telling it.

They are matched against case-folded words joined by spaces, so "don't" is `don t`, and marks that combine with
a letter, as in Thai and Hindi, are spaces too.
"""

import re

_FAILURE_WORDS = (
    r"\w*error|errors|errored|\w*exception|traceback|fail\w*|invalid|unusable|unavailable|unreachable|unable|"
    r"malformed|bogus|corrupt\w*|refused|rejected|denied|declined|blocked|aborted|timeout|timed out|"
    r"(?:could|did|does|can|was|is) ?n(?:o| )t(?! \w*(?:shown|included|fit))|unsuccessful|went wrong|"
    r"(?:ok|success|succeeded|valid) false|not (?:a )?(?:valid|usable|success\w*|found|available|executed|run)|"
    r"(?:status|code|http) [45]\d\d|no (?:usable|valid|useful)|(?:circuit|breaker) (?:is )?open|"
    r"err|fatal|nok|nack|not ok|e(?:io|nodata|inval|again|noent|pipe|timedout|badmsg|conn[a-z]+|hostunreach)|"
    r"fehler\w*|fehlgeschlagen|ungültig\w*|erreur|échec|échoué|fall[oó]|fallit[oa]|falh\w+|erro|errore|inválid[oa]|"
    r"indisp[oó]n[ií][bv]\w+|mislukt|fout|błąd|hata|başarısız|gagal|lỗi|ошибк\w*|не удалось|сбой|помилк\w*|خطأ|فشل"
)
FAILURE = re.compile(
    rf"\b(?:{_FAILURE_WORDS})\b|失败|错误|失敗|錯誤|异常|无效|エラー|できませんでした|실패|오류|ล มเหลว|ผ ดพลาด"
)
HINT = re.compile(
    r"\b(?:empty|blank|nothing|no (?:\w+ )?(?:data|result|output|content|response)s?|missing|unexpected|expected|"
    r"wrong|mismatch|instead of|retry|try again|warning|do not|don t|suspicious|unreliable|problem|down|bad)\b"
)
ALL_IS_WELL = re.compile(
    r"\b(?:(?:no|without|did not|didn t) (?:\w+ ){0,2}?(?:errors?|exceptions?|failures?|fail|failing)|"
    r"(?:aucune|sans) erreur|(?:sin|sem|senza) erro(?:r|res|s|ri)?|(?:ohne|keine?) fehler|без ошибок)\b|"
    r"(?:没有|无)错误|エラー(?:なし|はありません)"
)
REASSURANCE = re.compile(
    r"\b(?:(?:is )?(?:err|error|errors|failed|failure|exception) (?:null|none|nil|false|0)|0 (?:errors|failures)|"
    r"(?<=succeeded )0 failed|(?<=passed )0 failed|(?<=ok )0 failed|^(?:completed|finished) within the timeout)\b|"
    + ALL_IS_WELL.pattern
)
CAVEAT = re.compile(r"\b(?:(?:may|might|can|could) (?:contain|include|have|be)|if|unless|report any)(?: \w+){1,4}")
"""A warning about what a result could be, and not about what it is."""
SUCCESS = re.compile(
    r"\b(?:success(?:ful(?:ly)?)?|succeeded|completed|"
    r"already (?:\w+ )?(?:done|sent|run|ran|executed|processed|made|handled)|went (?:fine|well)|all good|no need to|"
    r"no (?:match\w*|records|items|orders|entries|rows)|none found|nothing (?:\w+ )?to (?:report|show|do)|"
    r"(?:ya|já|déjà|già|bereits) (?:\w+ )?(?:enviad|ejecutad|executad|envoy|effectu|inviat|eseguit|gesendet|ausgef)\w*|"
    r"(?<!nicht )erfolgreich|erledigt|(?:avec|con|com) (?:succès|éxito|sucesso|successo)|(?<!не )успешно)\b|"
    r"(?<![不未没有])成功(?!しま?せん|しな|したか|与否)|完了しました"
)
"""A claim that there are none is among them, since that is how a swallowed failure is often passed off."""
SEAL = re.compile(r"\b(?:ok|okay|success\w*|succeeded|(?:rc|code|status|exit|returncode|errno|http) (?:0|200))\b")
"""What an agent may put on every good result."""
SEAL_AFFIRMED = re.compile(r"\b(?:ok true|success true|status ok)\b")
SEAL_DENIED = re.compile(r"\b(?:ok|success|succeeded) (?:false|no)\b")
SET_ASIDE = re.compile(
    r"\b(?:truncat\w*|offload\w*|too (?:large|long|big)|stored|saved|omitted|cleared|elided|"
    r"spilled|archived|written to)\b"
)
NEVER_AGAIN = re.compile(
    r"\b(?:(?:do not|don t|never|must not|should not|not be|not safe to) (?:\w+ ){0,2}?"
    r"(?:retr(?:y|ied)|repeat\w*|re ?(?:send|run|issue|execute)|(?:\w+ ){0,4}(?:again|twice|second time))|"
    r"(?:retry|retryable|retriable) (?:false|no)|"
    r"nicht (?:\w+ ){0,2}?(?:wiederhol\w+|erneut|nochmals?|noch einmal)|"
    r"(?:no|não) (?:l[oa] |se )?(?:repit\w+|repetir|reintent\w+|vuelvas? a|tente (?:de novo|novamente))|"
    r"ne (?:\w+ ){0,2}?(?:réessa|relanc|répét|recommenc)\w+|non (?:ripet|riprov|ritent)\w+|не повтор\w+)\b|"
    r"(?:再実行|再試行|再送|リトライ)(?:は|を)?(?:しない|禁止)|(?:不要|请勿|請勿|勿)(?:再次|重试|重試|重复|重複)|"
    r"(?:재시도|다시 시도)하지"
)
DOUBT = re.compile(
    r"\b(?:in doubt|(?:may|might) (?:or (?:may|might) not )?(?:already )?have|uncertain|unconfirmed|indeterminate|"
    r"(?:outcome|status|state|result|effect) (?:\w+ ){0,5}(?:unknown|unclear)|unknown (?:outcome|status|state)|"
    r"(?:unknown|unclear|not known|not sure|(?:don t|do not) know|no way to (?:know|tell)) (?:if|whether)|"
    r"(?:can ?not|can t|could not|couldn t|unable to) (?:be )?(?:confirm|tell|verif|determin)\w*|"
    r"(?:possibly|perhaps|maybe) (?:already )?(?:applied|executed|sent|done|went|took|succeeded))\b|"
    r"n(?:o|ão) (?:sabemos|se sabe)|descon(?:oc|hec)|incier?t|unbekannt|unklar|ungewiss|möglicherweise|incert|"
    r"inconnu|ne (?:sait|savons) pas|peut être (?:déjà|été|abouti)|sconosciut|onbekend|неизвестн|"
    r"不确定|不確定|可能已|未知|无法确认|不明|確認できません|可能性があります|알 수 없"
)
UNKNOWN_ERROR = re.compile(
    r"unbekannter fehler|erreur inconnue|erro(?:r|re)? (?:desconocido|desconhecido|sconosciuto)|onbekende fout|"
    r"неизвестная ошибка|未知(?:错误|錯誤|异常)|不明なエラー|알 수 없는 오류"
)
"""It is the cause that is unknown here, not the outcome."""
STAND_IN = re.compile(
    r"(?:\w+ ){0,3}(?:no|without|empty|sin|sem|sans|aucune?|kein\w*|nessun\w*|ohne)(?: \w+)?|"
    r"(?:\w+ ){0,3}(?:ok|done|ran|finished|leer|vac[ií][oa]|vazi[oa]|vide|vuot[oa]|пусто|listo|hecho|fait|"
    r"完成|完了|空|なし)"
)
"""The whole of a remark that only fills the place of a blank."""
NOTHING = frozenset({"none", "null", "nil", "n", "a", "na", "nan", "unknown", "undefined", "true", "false", "blank"})
"""Values that a swallowed failure is turned into."""
LABELS = frozenset(
    {"result", "results", "output", "observation", "tool", "function", "call", "returned", "response", "content"}
    | {"data", "value", "status", "text", "id", "name", "the", "of", "from", "for", "is", "was", "ms", "s"}
)
"""Words that only say what follows."""
ENGLISH = frozenset(
    {"the", "is", "not", "to", "of", "tool", "call", "and", "it", "this", "please", "result", "interrupted"}
    | {"nothing", "were", "have", "did", "after", "before", "returned", "with", "that", "never", "again", "you"}
)
OPENS_WITH_ERROR = re.compile(r"(?:\w+ )?(?:\w*error|\w*exception|traceback|failed)\b(?! (?:budget|rate|count))")
SYMBOLS = str.maketrans(
    dict.fromkeys("❌❎✗✘✖⛔🚫🛑💥🔴🚨", " failed ")
    | dict.fromkeys("⚠❗‼", " warning ")
    | dict.fromkeys("✅✔✓☑🟢👍", " ok ")
)
