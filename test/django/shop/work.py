"""What the application does.  Each function takes a database's alias, and returns what it saw."""

import uuid

from django.db import IntegrityError, transaction
from django.db.models import Count, F, Sum
from django.db.models.functions import TruncMonth

from .models import Customer, Purchase


def reports(db):
    purchases = Purchase.objects.using(db)
    months = purchases.values(month=TruncMonth("placed")).order_by("month")
    return [
        list(months.annotate(sum=Sum("total"), buyers=Count("customer", distinct=True))),
        list(purchases.order_by("-placed").values("id", "customer__email")[40:60]),
        purchases.filter(details__contains={"refund": True}, tags__label="gift").count(),
        purchases.filter(codes__contains=[2], replaces__note="urgent").count(),
        [purchase.total for purchase in purchases.order_by("id").iterator(chunk_size=500)],
    ]


def saves(db):
    with transaction.atomic(db):
        purchase = Purchase.objects.using(db).select_for_update().get(pk=77)
        purchase.token = uuid.UUID(int=77)
        purchase.save()
    customers = Customer.objects.using(db)
    return [
        Purchase.objects.using(db).filter(customer=5).update(total=F("total") + 1),
        customers.get_or_create(email="u7@example.org")[1],
        customers.update_or_create(email="u8@example.org", defaults={"country": "FR"})[1],
        customers.get_or_create(email="new@example.org")[1],
    ]


def ignored_conflicts(db):
    customers = Customer.objects.using(db)
    customers.bulk_create(
        [Customer(email=f"u{n}@example.org") for n in range(190, 210)], ignore_conflicts=True
    )
    return customers.count()


def violations(db):
    purchases = Purchase.objects.using(db)
    first = purchases.get(pk=1)
    states = []
    for action in (
        lambda: Customer.objects.using(db).create(email="u3@example.org"),
        lambda: purchases.filter(pk=2).update(customer=first.customer_id, number=first.number),
        lambda: purchases.filter(pk=2).update(token=uuid.UUID(int=77)),
        lambda: purchases.filter(pk=2).update(customer=9999),
        lambda: purchases.filter(pk=2).update(total=-1),
        lambda: Customer.objects.using(db).filter(pk=first.customer_id).update(id=9999),
    ):
        try:
            with transaction.atomic(db):
                action()
        except IntegrityError as error:
            states.append(str(error))
        else:
            raise AssertionError("a constraint did not hold")
    return states


def cascading_deletes(db):
    return Customer.objects.using(db).filter(pk__lte=10).delete()


ALL = (reports, saves, ignored_conflicts, violations, cascading_deletes, reports)
