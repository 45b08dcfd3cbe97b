const [{ customers }, { invoices }] = await Promise.all([
  crm.list_customers(),
  billing.list_invoices({ status: "overdue" }),
]);
const owed = (id) => invoices.filter((it) => it.customer === id).reduce((sum, it) => sum + it.amount, 0);
return customers
  .filter((it) => it.plan === "enterprise")
  .map(({ id, name, owner }) => ({ name, owner, owed: owed(id) }))
  .sort((a, b) => b.owed - a.owed)
  .slice(0, 3);
