echo "Transactions over 1000:"
tool stripe.listTransactions --customer cus_123 | jq -c '.[] | select(.amount > 1000) | {id, amount}'

# The second and third break the grant's rules, and the last is one call too many.
for charge in "500 USD" "50000 USD" "500 GBP" "700 EUR" "100 USD"; do
    read -r amount currency <<<"$charge"
    if result=$(tool stripe.charges.create --amount "$amount" --currency "$currency" 2>&1); then
        echo "$charge: $(jq -r .status <<<"$result")"
    else
        echo "$charge: $(head -n 1 <<<"$result")"
    fi
done
