"""`ai_native`: how far what the business sells depends on AI."""

from onlydata.enrich.choices import choice_prompt
from onlydata.enrich.inputs import PAGE
from onlydata.enrich.model import Model

_QUESTION = """\
How far does what this business sells depend on artificial intelligence? Judge by what the product \
does. A slogan, or "AI" in the name or domain, shows nothing."""
_MEANINGS = {
    "native": "AI is the product, or the product exists to build or run AI",
    "integrated": "the product would stand without AI, and has AI features that customers use now",
    "exploring": "it speaks of AI plans, pilots or research, and ships none",
    "none": "the facts show what it does, and AI has no part in that",
}

MODEL = Model(
    name="ai_native",
    version=1,
    order=80,
    inputs=("description", PAGE),
    context=("name", "domain", "type"),
    outputs=("ai_native",),
    prompt=choice_prompt("ai_native", _QUESTION, _MEANINGS),
    classifies=True,
)
