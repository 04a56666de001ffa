import datetime
import random

from django.db import migrations, models


def fill(apps, editor):
    customers, orders = (
        apps.get_model("shop", name).objects.using(editor.connection.alias)
        for name in ("Customer", "Order")
    )
    chance = random.Random(0)
    start = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
    customers.bulk_create(
        customers.model(email=f"u{n}@example.org", name=f"User {n}") for n in range(200)
    )
    orders.bulk_create(
        orders.model(
            customer_id=chance.randint(1, 200),
            placed=start + datetime.timedelta(hours=n),
            number=str(n),
            total=chance.randint(0, 40000) / 4,
            note=chance.choice([None, "gift", "urgent"]),
        )
        for n in range(10000)
    )


class Migration(migrations.Migration):
    atomic = False
    operations = (
        migrations.CreateModel(
            "Customer",
            [
                ("id", models.AutoField(primary_key=True)),
                ("email", models.CharField(max_length=50)),
                ("name", models.CharField(max_length=50)),
            ],
        ),
        migrations.CreateModel(
            "Order",
            [
                ("id", models.AutoField(primary_key=True)),
                ("customer", models.ForeignKey("shop.Customer", models.CASCADE)),
                ("placed", models.DateTimeField()),
                ("number", models.CharField(max_length=10)),
                ("total", models.FloatField()),
                ("note", models.TextField(null=True)),
                ("legacy", models.IntegerField(null=True)),
            ],
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    )
