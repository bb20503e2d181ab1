"""The Pydantic AI example under its own OpenTelemetry instrumentation, exported to a file as OTLP JSON."""

import os
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent
from pydantic_ai.models.instrumented import InstrumentationSettings

from examples.pydantic_ai_agent import stock


async def traced(job):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    try:
        return await stock(job)
    finally:
        Path(os.environ["TRACE_FILE"]).write_text(MessageToJson(encode_spans(exporter.get_finished_spans())))
