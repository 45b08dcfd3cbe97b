// Drives `wardian mcp` with the official TypeScript client, and prints what it saw as JSON.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { era, command, url, token } = JSON.parse(process.argv[2]);
const seen = { asked: [], progress: [] };
const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: era === "legacy" ? era : { pin: era } } },
);
client.setRequestHandler("elicitation/create", ({ params }) => {
  seen.asked.push(params.message.split("\n").pop());
  return params.message.includes('"amount":20') ? { action: "accept", content: { approve: true } } : { action: "decline" };
});
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
    : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }),
);

let sandbox;
async function call(name, args, options) {
  const { content } = await client.callTool({ name, arguments: { ...args, sandbox } }, options);
  sandbox = content.at(-1).text.match(/^\[sandbox: (\w+)\]$/)?.[1];
  return content[0].text;
}

seen.version = client.getNegotiatedProtocolVersion();
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
await call("write_file", { path: "n", content: "20" });
seen.paid = await call("run", { code: "tool mock.pay --amount $(<n); tool mock.pay --amount 30 2>/dev/null; echo $?" });

const stop = new AbortController();
const onprogress = ({ message }) => message.endsWith("begun") && (seen.progress.push("begun"), stop.abort());
const endless = call("run", { code: "echo kept > n; echo begun; sleep 1000" }, { signal: stop.signal, onprogress });
await endless.catch(() => {});
seen.afterCancel = await call("read_file", { path: "n" });
await client.close();
console.log(JSON.stringify(seen));
