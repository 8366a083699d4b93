"""`ai_stack`: the AI vendors and frameworks that a business which uses AI names.

They are looked up in its text, so none can be invented, and they follow a person's `ai_native` too.
"""

import re

from onlydata.enrich.inputs import PAGE, Input
from onlydata.enrich.model import Model, Result, Subject
from onlydata.enrich.services import Services

_USES_AI = Input(
    "uses_ai", "CASE WHEN b.ai_native IN ('native', 'integrated') THEN true END", ("ai_native",)
)
# The name, and its other spellings as a pattern. Case counts, since many are also plain words.
_NAMES = {
    "Amazon Bedrock": r"AWS Bedrock",
    "Amazon SageMaker": r"Sage[Mm]aker",
    # Claude followed by a surname is a person.
    "Anthropic": r"(?<!-)Claude(?![ -](?!Code|Desktop|Opus|Sonnet|Haiku|Agent)[A-ZÀ-Ý][a-zà-ÿ])",
    "AssemblyAI": r"Assembly AI",
    "AutoGen": None,
    "Azure AI": r"Azure OpenAI",
    "Cohere": None,
    "CrewAI": r"crewAI",
    "DSPy": None,
    "Deepgram": None,
    "DeepSeek": r"Deepseek",
    "ElevenLabs": r"Eleven Labs",
    "Fireworks AI": None,
    "Google Gemini": r"Gemini(?= (?:\d|Pro|Flash|Ultra|API|CLI|models?))|(?<=, )Gemini",
    "Google Vertex AI": r"Vertex AI",
    "Groq": None,
    "Hugging Face": r"Hugging[Ff]ace",
    "JAX": None,
    "Keras": None,
    "LangChain": r"Langchain|LangGraph|LangSmith",
    "LiteLLM": None,
    "LlamaIndex": r"Llama Index",
    "Meta Llama": r"LLaMA|Llama(?=[ -]?\d)",
    "Milvus": None,
    "Mistral AI": r"Mistral|Mixtral",
    "MLflow": None,
    "Model Context Protocol": r"MCP [Ss]ervers?",
    "NVIDIA": r"Nvidia|CUDA|TensorRT",
    "Ollama": None,
    "ONNX": None,
    "OpenAI": r"Open AI|ChatGPT|GPT-?\d\w*|DALL[-·]E",
    "OpenRouter": None,
    "pgvector": None,
    "Pinecone": None,
    "Pydantic AI": r"PydanticAI",
    "PyTorch": r"Pytorch",
    "Qdrant": None,
    "Qwen": r"Qwen\d",
    "scikit-learn": r"Scikit-learn",
    "Semantic Kernel": None,
    "Stability AI": r"Stable Diffusion",
    "TensorFlow": r"Tensorflow",
    "Together AI": None,
    "vLLM": None,
    "Weaviate": None,
    "xAI": r"Grok(?=[ -]?\d)",
}
_PATTERNS = {
    name: re.compile(rf"\b(?:{'|'.join(filter(None, (re.escape(name), others)))})(?![^\W\d])")
    for name, others in _NAMES.items()
}


def named_in(text: str) -> list[str]:
    return [name for name, pattern in _PATTERNS.items() if pattern.search(text)]


def _rule(subject: Subject, _: Services) -> Result:
    page = subject.page
    texts = [subject.values.get("description")]
    texts += [page.title, page.description, page.text] if page else []
    itself = named_in(subject.values["name"])
    stack = [name for name in named_in("\n".join(filter(None, texts))) if name not in itself]
    return Result({"ai_stack": stack or None})


MODEL = Model(
    name="ai_stack",
    version=1,
    order=85,
    inputs=(_USES_AI, "description", PAGE),
    context=("name",),
    outputs=("ai_stack",),
    rule=_rule,
    requires=(_USES_AI.name,),
    part_of="ai_native",
    batch_size=256,
)
