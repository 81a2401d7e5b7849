"""Reading a report as its reader would."""

import base64
import io

import pandas as pd


def download(page, anchor):
    address = page.get_element_by_id(anchor).xpath(".//a[@class='csv']/@href")[0]
    return pd.read_csv(io.BytesIO(base64.b64decode(address.partition(",")[2])))
