import splitlab as sl


def lifecycle(host: sl.Host, members: int = 10, regulars: int = 5, months: int = 12):
    """Members join and claim a bonus. Regulars earn points monthly, and one claims it again."""
    shop = sl.account("shop")
    club = host.deploy("loyalty.wasm", shop)
    people = [sl.account(f"member {number}") for number in range(members)]
    for member in people:
        club.join(member)
        club.claim_bonus(member)
    for month in range(months):
        yield sl.Wait(30 * sl.DAY, open=True)
        for member in people[:regulars]:
            club.earn(member, 5)
        if month == 1:
            club.claim_bonus(people[0])
