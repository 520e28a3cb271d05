// Speaks into out.mp3. Usage: npm install && node say.js HOST:PORT TEXT

const { writeFileSync } = require("node:fs");
const grpc = require("@grpc/grpc-js");
const { loadSync } = require("@grpc/proto-loader");

const [address, text] = process.argv.slice(2);
const { inference } = grpc.loadPackageDefinition(loadSync(`${__dirname}/inference.proto`));
const client = new inference.GRPCInferenceService(address, grpc.credentials.createInsecure());
const headers = new grpc.Metadata();
if (process.env.AFFETTO_TOKEN) headers.set("authorization", `Bearer ${process.env.AFFETTO_TOKEN}`);

const inputs = Object.entries({ TEXT: text, VOICE: "emma.happy", FORMAT: "mp3" }).map(([name, value]) => (
  { name, datatype: "BYTES", shape: [1], contents: { bytesContents: [Buffer.from(value)] } }
));
client.modelInfer({ modelName: "emoq_tts", inputs }, headers, (error, response) => {
  if (error) throw error;
  const at = response.outputs.findIndex((output) => output.name === "ENCODED");
  writeFileSync("out.mp3", response.rawOutputContents[at].subarray(4));
});
