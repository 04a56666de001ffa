from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("shop", "0005_data"),)
    operations = (
        migrations.AlterField("Order", "id", models.BigAutoField(primary_key=True)),
        migrations.RenameModel("Order", "Purchase"),
    )
