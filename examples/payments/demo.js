const all = await stripe.listTransactions({ customer: "cus_123" });
await fs.writeFile("/workspace/all.json", JSON.stringify(all));
const { stdout } = await shell("jq length all.json");
console.log(`${stdout.trim()} transactions`);

for (const amount of [500, 50000, "500"]) {
  try {
    const charge = await stripe.charges.create({ amount, currency: "USD" });
    console.log(`${amount} USD: ${charge.status}`);
  } catch (error) {
    console.log(`${error.name}: ${error.message.split("\n")[0]}`);
  }
}

return all.filter((transaction) => transaction.disputed);
