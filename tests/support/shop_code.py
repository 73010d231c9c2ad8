"""A small project whose references the tests know by heart."""

CART = '''"""The basket and its sums."""
from shop.money import rounded


class Cart:
    """What a buyer has chosen."""

    def total(self):
        # Tax comes later.
        return rounded(self.subtotal())

    def subtotal(self):
        return 0


class GiftCart(Cart):
    def subtotal(self):
        return 5
'''
PAY = """from shop.cart import Cart, GiftCart


class Voucher(GiftCart):
    pass


class Invoice:
    def total(self):
        return 1


def checkout(cart: Cart, invoice: Invoice):
    invoice.total()
    return cart.total()


def retry(cart, invoice):
    return checkout(cart, invoice)


def guess(thing):
    return thing.subtotal()
"""
TESTS = """from shop.cart import Cart


def test_total():
    assert Cart().total() == 0


def test_subtotal():
    pass
"""
FILES = {
    "shop/money.py": "def rounded(amount):\n    return round(amount, 2)\n",
    "shop/cart.py": CART,
    "shop/pay.py": PAY,
    "tests/test_cart.py": TESTS,
}


def save(store, files=FILES, project="shop", **fields):
    """None drops a file."""
    items = [{"path": path, "content": text, "project": project} for path, text in files.items() if text]
    drop = [{"path": path, "project": project} for path, text in files.items() if not text]
    return store("save_documents", items=items, drop=drop, **fields)


def places(references):
    return [f"{it.path}:{it.line}" for it in references]
