from tests.standin.schemas import fetch

fetch()
