// The OpenCode plugin of git-receipt. `git receipt install opencode` writes this file, and replaces any edit.
// It reports in the events of `git receipt event`, and records only in repositories that have opted in.
// It never prints or throws: an error in a hook would block the agent's tool call.

import { spawn, spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { resolve } from "node:path"

const HOOK = __HOOK_ARGV__
const ROLES = __HOOK_ROLES__
// Past this, a hook is killed and the agent goes on.
const TIMEOUT_MS = 60_000
// Of a longer output only the end is sent, where a test runner puts its summary. OpenCode itself keeps less.
const OUTPUT_CHARACTERS = 60_000
const KINDS = {
  bash: "shell",
  read: "read",
  write: "write",
  edit: "write",
  multiedit: "write",
  apply_patch: "write",
  glob: "search",
  grep: "search",
  list: "search",
  webfetch: "web",
  websearch: "web",
  task: "subagent",
}

// Events go to the hook one at a time, so that they stay in order. The first in the queue is on its way.
const queue = []

function hookFor(event) {
  const args = [...HOOK.slice(1), event.type, ROLES[event.type]]
  return [HOOK[0], args]
}

function encoded(event) {
  return JSON.stringify(event, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value))
}

// The hook falls back on its own folder, so it runs in none that could be a repository.
const SPAWN_OPTIONS = { cwd: "/", stdio: ["pipe", "ignore", "ignore"], timeout: TIMEOUT_MS }

function startNext() {
  const [item] = queue
  if (!item) return
  const finish = () => {
    if (queue[0] !== item) return
    queue.shift().done()
    startNext()
  }
  try {
    const child = spawn(...hookFor(item.event), SPAWN_OPTIONS)
    child.on("error", finish).on("exit", finish)
    child.stdin.on("error", () => {}).end(encoded(item.event))
  } catch {
    finish()
  }
}

// Resolves once the hook has taken this event, and so all before it.
function send(event) {
  return new Promise((done) => {
    if (queue.push({ event, done }) === 1) startNext()
  })
}

// Delivers the queue and then this event before it returns, since OpenCode exits without awaiting event handlers.
// The event that was on its way is sent again, and counts once.
function sendNow(last) {
  for (const { event, done } of [...queue.splice(0), { event: last }]) {
    try {
      spawnSync(...hookFor(event), { ...SPAWN_OPTIONS, input: encoded(event) })
    } catch {}
    done?.()
  }
}

function harmless(handler) {
  return async (...args) => {
    try {
      await handler(...args)
    } catch {}
  }
}

function describe(name, args, directory) {
  const kind = Object.hasOwn(KINDS, name) ? KINDS[name] : "other"
  if (kind === "shell") {
    return { name, kind, command: String(args?.command ?? ""), cwd: resolve(directory, String(args?.workdir ?? "")) }
  }
  const patched = String(args?.patchText ?? "").matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm)
  const named = [args?.filePath ?? args?.path, ...Array.from(patched, (match) => match[1].trim())]
  const paths = named.filter((path) => path && typeof path === "string").map((path) => resolve(directory, path))
  return { name, kind, path: paths[0], other_paths: paths.slice(1) }
}

function refuser(error) {
  if (error.startsWith("The user has specified a rule")) return "rule"
  // OpenCode words a person's refusal and its own, when there is nobody to ask, in the same way.
  if (error.startsWith("The user rejected permission")) return "unknown"
}

// One of OpenCode's sessions. A subagent's is reported as part of the conversation that started it.
class Session {
  constructor(info, parent) {
    this.id = info.id
    this.directory = info.directory
    this.parent = parent
    this.conversation = parent?.conversation ?? info.id
    // The id of the running turn, or of a subagent's run.
    this.turn = undefined
    this.answer = undefined
    // The models of the answers that are being written now. A fork announces its copies of old ones too.
    this.models = new Map()
    this.calls = new Map()
    // How many requests have begun and not given their tokens.
    this.unpaid = 0
  }

  event(type, fields) {
    const common = { version: 1, type, agent: "opencode", session_id: this.conversation, cwd: this.directory }
    return { ...common, agent_id: this.parent && (this.turn ?? this.id), ...fields }
  }

  send(type, fields) {
    return send(this.event(type, fields))
  }

  start(message, parts) {
    // A prompt that is typed while the agent works joins the running turn.
    if (this.turn) return
    this.turn = message.id
    if (this.parent) return void this.send("subagent_start")
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
    const prompt = typed.length ? typed.join("\n") : undefined
    return this.send("turn_start", { id: this.turn, model: message.model?.modelID, prompt })
  }

  end() {
    // A command that was cut off by an exit did run.
    for (const { call, spawned } of this.calls.values()) {
      if (spawned) this.send("tool_finished", { ...call, outcome: "error" })
    }
    this.calls.clear()
    if (this.unpaid > 0) this.send("usage_missing", { id: randomUUID() })
    this.unpaid = 0
    if (!this.turn) return
    sendNow(this.parent ? this.event("subagent_stop") : this.event("turn_end", { id: this.turn, answer: this.answer }))
    this.turn = this.answer = undefined
  }

  propose(callID, name, args) {
    // Some providers give every answer's first call the same id.
    const call = { id: randomUUID(), ...describe(name, args, this.directory) }
    this.calls.set(callID, { call })
    // What was said before a call is not the turn's answer.
    this.answer = undefined
    const sent = this.send("tool_proposed", call)
    // A call that can write or commit waits for its snapshot, and for the usage that came before it.
    if (!["read", "search", "web"].includes(call.kind)) return sent
  }

  finish({ callID, tool, state }) {
    const running = this.calls.get(callID)
    if (!running || !["completed", "error"].includes(state.status)) return
    this.calls.delete(callID)
    const { call, spawned, approved } = running
    const by = state.status === "error" && refuser(String(state.error))
    if (by) return void this.send("tool_decided", { ...call, allow: false, by })
    if (approved) this.send("tool_decided", { ...call, allow: true })
    // Another plugin blocked the command, or its arguments were wrong.
    if (call.kind === "shell" && state.status === "error" && !spawned) return
    this.send("tool_finished", {
      id: call.id,
      ...describe(tool, state.input, this.directory),
      outcome: state.status === "error" ? "error" : "ok",
      exit_code: call.kind === "shell" ? state.metadata?.exit : undefined,
      output: call.kind === "shell" ? state.output?.slice(-OUTPUT_CHARACTERS) : undefined,
      is_cut: (call.kind === "shell" && (state.metadata?.truncated || state.output?.length > OUTPUT_CHARACTERS)) || undefined,
    })
  }

  pay(id, fields) {
    this.unpaid -= 1
    // A provider that reports nothing is shown as having used nothing.
    if (fields.tokens.input > 0) this.send("usage", { id, ...fields })
    else this.send("usage_missing", { id })
  }

  noteMessage(info) {
    if (info.role !== "assistant") return
    if (info.time.completed) this.models.delete(info.id)
    else if (!info.finish) this.models.set(info.id, info.modelID)
  }

  notePart(part) {
    if (part.type === "tool") return this.finish(part)
    const model = this.models.get(part.messageID)
    if (!model) return
    if (part.type === "text") this.answer = part.text
    if (part.type === "step-start") this.unpaid += 1
    if (part.type === "step-finish") {
      const { input, output, reasoning, cache } = part.tokens
      const counts = { input: input + cache.read + cache.write, output: output + reasoning }
      this.pay(part.id, { model, tokens: { ...counts, cache_read: cache.read, cache_write: cache.write } })
    }
  }
}

const sessions = new Map()

function meet(info) {
  if (!sessions.has(info.id)) sessions.set(info.id, new Session(info, sessions.get(info.parentID)))
  return sessions.get(info.id)
}

// No event of OpenCode's gives the tokens of the request for a session's title, but the AI SDK tells its listeners.
const titleRequests = new WeakSet()
const titleListener = {
  onStart: harmless(({ messages, metadata }) => {
    const text = messages.find((message) => message.role === "user").content
    if (text === "Generate a title for this conversation:\n") titleRequests.add(metadata)
  }),
  onStepFinish: harmless(({ metadata, model, usage }) => {
    if (!titleRequests.has(metadata)) return
    const tokens = {
      input: usage.inputTokens,
      output: usage.outputTokens ?? 0,
      cache_read: usage.inputTokenDetails?.cacheReadTokens,
      cache_write: usage.inputTokenDetails?.cacheWriteTokens,
    }
    sessions.get(metadata.sessionId).pay(randomUUID(), { model: model.modelId, tokens, agent_id: "title" })
  }),
}
;(globalThis.AI_SDK_TELEMETRY_INTEGRATIONS ??= []).push(titleListener)

// Subagents are newer than their parents, and end first.
const endAll = harmless(() => [...sessions.values()].reverse().forEach((session) => session.end()))
process.on("exit", endAll)

export const GitReceipt = async ({ client, directory }) => {
  // A resumed session can be prompted before any event has named it.
  async function sessionOf(id) {
    if (sessions.has(id)) return sessions.get(id)
    const found = await client.session.get({ path: { id } }).catch(() => undefined)
    if (found?.data?.parentID) await sessionOf(found.data.parentID)
    return meet(found?.data ?? { id, directory })
  }

  const asked = new Map()
  function onEvent({ type, properties }) {
    if (type === "session.created") meet(properties.info)
    const session = sessions.get(properties.sessionID ?? properties.info?.sessionID ?? properties.part?.sessionID)
    if (!session) return
    if (type === "message.updated") session.noteMessage(properties.info)
    if (type === "message.part.updated") session.notePart(properties.part)
    if (type === "session.idle") session.end()
    if (type === "permission.asked") asked.set(properties.id, session.calls.get(properties.tool?.callID))
    if (type === "permission.replied") {
      const running = asked.get(properties.requestID)
      asked.delete(properties.requestID)
      // A call can ask twice, so it is reported as allowed only once it has run.
      if (running) running.approved = true
    }
  }

  return {
    event: harmless(({ event }) => onEvent(event)),
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      await (await sessionOf(sessionID)).start(message, parts)
    }),
    "chat.params": harmless(async ({ sessionID, agent }) => {
      const session = await sessionOf(sessionID)
      if (agent === "title") session.unpaid += 1
    }),
    "tool.execute.before": harmless(async ({ sessionID, callID, tool }, { args }) => {
      await (await sessionOf(sessionID)).propose(callID, tool, args)
    }),
    "shell.env": harmless(({ sessionID, callID }) => {
      sessions.get(sessionID).calls.get(callID).spawned = true
    }),
  }
}
