// Writes zod.jsonl: `node zod_models.mjs > zod.jsonl`.
import { z } from "zod";

const Category = z.strictObject({
  name: z.string().min(1),
  get children() {
    return z.array(Category).max(2);
  },
});
const shape = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("circle"), radius: z.number().positive() }),
  z.strictObject({ kind: z.literal("box"), sides: z.tuple([z.int(), z.int()]) }),
]);
const models = {
  email: [z.email(), ["kit.lane+x@example.org", ".kit@example.org", "kit..lane@example.org"]],
  uuid: [z.uuid(), ["123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-42d3-0456-426614174000"]],
  datetime: [z.iso.datetime({ offset: true }), ["2028-02-29T10:00:00+01:00", "2027-02-29T10:00:00Z"]],
  duration: [z.iso.duration(), ["P1DT2H", "P2W", "P", "P1W1D"]],
  hostname: [z.hostname(), ["mail.example.org", "-mail.example.org"]],
  ipv6: [z.ipv6(), ["2001:db8::1", "2001:::1"]],
  base64: [z.base64(), ["aGk=", "aGk"]],
  affixes: [z.string().startsWith("a").endsWith("z").includes("-").max(5), ["ab-z", "abz", "a----z"]],
  password: [z.string().min(6).regex(/^(?=.*[A-Z])(?=.*\d).+$/), ["abcdE1", "abcde1", "aE1"]],
  shapes: [z.array(shape).min(1), [[{ kind: "box", sides: [1, 2] }], [{ kind: "circle", radius: 0 }], []]],
  record: [z.record(z.enum(["a", "b"]), z.boolean().nullable()), [{ a: true, b: null }, { a: true }]],
  category: [Category, [{ name: "a", children: [{ name: "b", children: [] }] }, { name: "", children: [] }]],
};

for (const [name, [model, documents]] of Object.entries(models)) {
  const texts = (isValid) =>
    documents.filter((value) => model.safeParse(value).success === isValid).map((value) => JSON.stringify(value));
  console.log(JSON.stringify({ name, schema: z.toJSONSchema(model), accept: texts(true), reject: texts(false) }));
}
