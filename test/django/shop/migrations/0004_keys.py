from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("shop", "0003_types"),)
    operations = (
        migrations.AlterField("Customer", "email", models.CharField(max_length=200, unique=True)),
        migrations.AddConstraint(
            "Order", models.UniqueConstraint(fields=["customer", "number"], name="numbered_once")
        ),
        migrations.AddConstraint(
            "Order", models.CheckConstraint(check=models.Q(total__gte=0), name="not_negative")
        ),
        migrations.CreateModel(
            "Tag",
            [("id", models.AutoField(primary_key=True)), ("label", models.SlugField(unique=True))],
        ),
        migrations.AddField("Order", "tags", models.ManyToManyField("shop.Tag")),
        migrations.AddField(
            "Order", "replaces", models.ForeignKey("shop.Order", models.SET_NULL, null=True)
        ),
    )
