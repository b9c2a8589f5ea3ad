"""An agent as a service. Start it with `uvicorn service:app`, and give --agent its URL."""

import httpx2
import openai
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

model, http = openai.AsyncOpenAI(), httpx2.AsyncClient(timeout=None)


async def turn(request):
    given = await request.json()
    messages = [{"role": "system", "content": given["instructions"]}, *given["messages"]]
    tools = [{"type": "function", "function": tool} for tool in given["tools"]]
    headers = {"Authorization": f"Bearer {given['token']}"}
    usage = {"input_tokens": 0, "output_tokens": 0, "model": "openai/gpt-5"}
    while True:
        try:
            got = await model.chat.completions.create(model="gpt-5", messages=messages, tools=tools)
        except (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError):
            return JSONResponse({}, 503)  # An outage is not scored.
        usage["input_tokens"] += got.usage.prompt_tokens
        usage["output_tokens"] += got.usage.completion_tokens
        messages.append(said := got.choices[0].message)
        is_open = bool(said.tool_calls)
        for call in said.tool_calls or []:
            url = f"{given['tools_url']}/{call.function.name}"
            reply = await http.post(url, content=call.function.arguments, headers=headers)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": reply.text})
            is_open = reply.is_success  # After the episode's end, its token gets 401.
        if not is_open:
            return JSONResponse({"message": said.content or "", "usage": usage, "version": "1"})


app = Starlette(routes=[Route("/", turn, methods=["POST"])])
