from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("shop", "0001_initial"),)
    operations = (
        migrations.AddField(
            "Customer", "country", models.CharField(max_length=2, default="NZ", db_index=True)
        ),
        migrations.AddField("Order", "details", models.JSONField(default=dict)),
        migrations.AddField("Order", "codes", ArrayField(models.IntegerField(), default=list)),
        migrations.AddField("Order", "token", models.UUIDField(unique=True, null=True)),
        migrations.RenameField("Customer", "name", "full_name"),
        migrations.RemoveField("Order", "legacy"),
    )
