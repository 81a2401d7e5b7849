"""The names of the 94 characteristics in Gu, Kelly and Xiu (2020), by how often their values change."""

_MONTHLY = """
baspread beta betasq chmom dolvol idiovol ill indmom maxret mom12m mom1m mom36m mom6m mvel1 pricedelay retvol
std_dolvol std_turn turn zerotrade
"""
_QUARTERLY = """
aeavol cash chtx cinvest ear ms nincr roaq roavol roeq rsup stdacc stdcf
"""
_ANNUAL = """
absacc acc age agr bm bm_ia cashdebt cashpr cfp cfp_ia chatoia chcsho chempia chinv chpmia convind currat depr divi
divo dy egr ep gma grcapx grltnoa herf hire invest lev lgr mve_ia operprof orgcap pchcapx_ia pchcurrat pchdepr
pchgm_pchsale pchquick pchsale_pchinvt pchsale_pchrect pchsale_pchxsga pchsaleinv pctacc ps quick rd rd_mve rd_sale
realestate roic salecash saleinv salerec secured securedind sgr sin sp tang tb
"""

MONTHS_BETWEEN_CHANGES = dict(
    sorted(
        (name, months) for names, months in ((_MONTHLY, 1), (_QUARTERLY, 3), (_ANNUAL, 12)) for name in names.split()
    )
)
