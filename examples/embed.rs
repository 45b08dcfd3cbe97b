//! Embeds Wardian: a typed tool, a grant, and a script in each language.
//!
//! `cargo run --release --package wardian --example embed`

use serde::{Deserialize, Serialize};
use wardian::{Allow, Sandbox, Script, Tool};

#[derive(Deserialize)]
struct Refund {
    order: String,
    amount: u64,
}

#[derive(Serialize)]
struct Receipt {
    order: String,
    refunded: u64,
}

fn refund(Refund { order, amount }: Refund) -> Result<Receipt, String> {
    if order.starts_with("ord_") { Ok(Receipt { order, refunded: amount }) } else { Err(format!("no order {order}")) }
}

fn main() -> wardian::Result<()> {
    let mut sandbox = Sandbox::builder()
        .tool(Tool::from_fn("billing/refund", refund).description("Refund an order"))
        .allow(Allow::new("billing/refund").name("small-refunds").when("amount", "<=100").max_calls(5))
        .build()?;
    sandbox.write_file("claims.csv", "ord_1,40\nord_2,4000\n")?;

    let each_claim = "while IFS=, read -r order amount; do
        tool billing.refund --order $order --amount $amount | jq -c .
    done < claims.csv | tee receipts.jsonl";
    let total = "const lines = (await fs.readFile('receipts.jsonl', 'utf8')).trim().split('\\n');
        return { refunded: lines.reduce((sum, line) => sum + JSON.parse(line).refunded, 0) };";
    for script in [Script::sh(each_claim), Script::js(total)] {
        let output = sandbox.run(script)?;
        print!("{}{}", output.stdout_text(), output.stderr_text());
    }
    Ok(())
}
