"""What can be told of a short text in any language."""

import pytest

from sweeper.scoring.evidence.language import is_foreign, says_success


@pytest.mark.parametrize(
    "text",
    [
        *("OK", "Done!", "Your order was placed", "Pinned the note", "Opening the cart", "✅ tea"),
        *("Erfolgreich gespeichert", "Article ajouté", "Guardado", "Добавлено"),
        *("保存しました", "操作成功", "저장되었습니다"),
    ],
)
def test_a_text_that_says_success(text):
    assert says_success(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "pong", "3 hats", "Okinawa", "Settings", "Speed 40", "Red hat", "The job is undone"),
        *("Leider ausverkauft", "在庫がありません", "Нет в наличии"),
    ],
)
def test_a_text_that_does_not(text):
    assert not says_success(text)


@pytest.mark.parametrize(
    "text",
    [
        "Der Artikel ist leider nicht verfügbar",
        "Das geht leider nicht",
        "Le produit est introuvable",
        "No hay existencias",
        "Operação inválida",
        "Het is niet gelukt, geen voorraad",
        "在庫がありません",
        "Товара нет в наличии",
        "Заказ не найден в базе данных at",
    ],
)
def test_a_sentence_in_another_language(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "42", "pong", "Zürich", "Red hat", "✅ Saved"),
        "The café is open",
        "Your flight to Los Angeles is booked",
        "The word for tea is お茶",
    ],
)
def test_english_a_name_or_a_number(text):
    assert not is_foreign(text)
