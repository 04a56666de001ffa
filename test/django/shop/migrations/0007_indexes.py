from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = (("shop", "0006_wider_key"),)
    operations = (
        AddIndexConcurrently("Purchase", GinIndex(fields=["details"], name="by_details")),
        migrations.AlterField("Purchase", "placed", models.DateTimeField(db_index=True)),
    )
