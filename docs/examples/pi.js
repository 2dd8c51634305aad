// Records the Pi coding agent with git-receipt. Copy this file to ~/.pi/agent/extensions/.
import { execFileSync, spawn } from "node:child_process"
import { randomUUID } from "node:crypto"

const KINDS = { bash: "shell", read: "read", write: "write", edit: "write", grep: "search", find: "search", ls: "search" }
const textOf = (content) => content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

export default function (pi) {
  let hooks, turn, counted, answer
  try {
    hooks = JSON.parse(execFileSync("git", ["receipt", "event", "--hooks"], { stdio: "pipe" }))
  } catch {
    return
  }

  // Sends one event after all earlier ones. The promise never rejects, so no failure reaches Pi.
  let sent = Promise.resolve()
  function send(ctx, type, fields) {
    const common = { version: 1, type, agent: "pi", session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd }
    const [program, ...args] = hooks[type]
    const run = (done) => {
      const child = spawn(program, args, { cwd: "/", stdio: ["pipe", "ignore", "ignore"], timeout: 60_000 })
      child.on("error", () => done()).on("exit", () => done())
      child.stdin.on("error", () => {}).end(JSON.stringify({ ...common, ...fields }))
    }
    return (sent = sent.then(() => new Promise(run)).catch(() => {}))
  }

  // Pi's own record of the session has every request, with those for compaction.
  function sendUsage(ctx) {
    for (const entry of ctx.sessionManager.getEntries().slice(counted)) {
      counted += 1
      const { usage, model = ctx.model?.id, stopReason } = entry.message ?? entry
      if (usage?.totalTokens) {
        const cache = { cache_read: usage.cacheRead, cache_write: usage.cacheWrite, cache_write_1h: usage.cacheWrite1h }
        const tokens = { input: usage.input + usage.cacheRead + usage.cacheWrite, output: usage.output, ...cache }
        send(ctx, "usage", { id: entry.id, model, tokens })
      } else if (usage && stopReason !== "error") {
        send(ctx, "usage_missing", { id: entry.id })
      }
    }
  }

  function call({ toolCallId, toolName, input }) {
    const kind = KINDS[toolName] ?? "other"
    const subject = kind === "shell" ? { command: input.command } : { path: (kind !== "other" && input.path) || null }
    return { id: toolCallId, name: toolName, kind, ...subject }
  }

  pi.on("session_start", (_, ctx) => {
    // A resumed or forked session begins with requests that have been counted.
    counted = ctx.sessionManager.getEntries().length
    send(ctx, "conversation_start", { resumed: ctx.sessionManager.getEntries().some((entry) => entry.message) })
  })
  pi.on("before_agent_start", ({ prompt }, ctx) => {
    turn = randomUUID()
    return send(ctx, "turn_start", { id: turn, model: ctx.model?.id, prompt })
  })
  pi.on("tool_call", (event, ctx) => {
    sendUsage(ctx)
    return send(ctx, "tool_proposed", call(event))
  })
  pi.on("tool_result", (event, ctx) => {
    const result = event.toolName === "bash" && {
      exit_code: event.structuredContent?.exit_code,
      output: textOf(event.content),
      is_cut: event.details?.truncation?.truncated,
    }
    send(ctx, "tool_finished", { ...call(event), outcome: event.isError ? "error" : "ok", ...result })
  })
  pi.on("message_end", ({ message }) => {
    answer = message.role === "assistant" && message.stopReason === "stop" ? textOf(message.content) : undefined
  })
  pi.on("agent_settled", (_, ctx) => {
    sendUsage(ctx)
    const id = turn ?? randomUUID()
    turn = undefined
    return send(ctx, "turn_end", { id, answer })
  })
  pi.on("session_shutdown", ({ reason }, ctx) => {
    sendUsage(ctx)
    return reason === "reload" ? sent : send(ctx, "conversation_end")
  })
}
