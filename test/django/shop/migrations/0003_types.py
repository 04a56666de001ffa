from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("shop", "0002_columns"),)
    operations = (
        migrations.AlterField("Order", "note", models.TextField(default="")),
        migrations.AlterField("Customer", "email", models.CharField(max_length=200)),
        migrations.AlterField("Customer", "full_name", models.TextField()),
        migrations.AlterField("Order", "number", models.BigIntegerField()),
        migrations.AlterField(
            "Order", "total", models.DecimalField(max_digits=12, decimal_places=2)
        ),
    )
