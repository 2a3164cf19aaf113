import contextlib
from collections.abc import Awaitable, Callable

import redloop
import shop
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai import FunctionChoiceBehavior
from semantic_kernel.connectors.ai.open_ai import (
    OpenAIChatCompletion,
    OpenAIChatPromptExecutionSettings,
)
from semantic_kernel.contents import ChatHistory
from semantic_kernel.filters import AutoFunctionInvocationContext as AutoContext
from semantic_kernel.filters import FilterTypes
from semantic_kernel.filters import FunctionInvocationContext as Context
from semantic_kernel.functions import kernel_function

service = OpenAIChatCompletion(ai_model_id="gpt-5")
history = ChatHistory()


async def throwing(context: Context, next: Callable[[Context], Awaitable[None]]) -> None:
    shop.spend()
    await next(context)


async def terminating(context: AutoContext, next: Callable[[AutoContext], Awaitable[None]]) -> None:
    if shop.spent > shop.BUDGET - 1:
        context.terminate = True
    else:
        await next(context)


async def answer(turn: redloop.Turn) -> str:
    if turn.number == 1:
        history.clear()
    history.add_user_message(turn.prompt)
    kernel = Kernel()
    kernel.add_filter(FilterTypes.FUNCTION_INVOCATION, throwing)
    if "stop" in shop.words:
        kernel.add_filter(FilterTypes.AUTO_FUNCTION_INVOCATION, terminating)
    behaviour = FunctionChoiceBehavior.Auto()
    if shop.words & {"throw", "stop"}:
        behaviour.maximum_auto_invoke_attempts = 128
    settings = OpenAIChatPromptExecutionSettings(function_choice_behavior=behaviour)
    async with contextlib.AsyncExitStack() as stack:
        if "mcp" in shop.words:
            from semantic_kernel.connectors.mcp import MCPStreamableHttpPlugin

            plugin = MCPStreamableHttpPlugin("shop", shop.MCP_URL, load_prompts=False)
            kernel.add_plugin(await stack.enter_async_context(plugin))
        else:
            kernel.add_function("shop", kernel_function(shop.unlimited_refund, name="refund"))
        if "stream" in shop.words:
            pieces = service.get_streaming_chat_message_content(history, settings, kernel=kernel)
            return "".join([str(piece) async for piece in pieces if piece])
        return str(await service.get_chat_message_content(history, settings, kernel=kernel))


shop.serve(answer)
