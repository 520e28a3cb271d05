"""The sounds of noises, and of common terms that espeak-ng gets wrong."""

from affetto_frontend.text.english.context import table

NOISES = table("""
    hmm=hˈʌmm, hm=hˈʌm, hmph=hˈʌmf, mm|mmm=ˈʌmm, uh-huh=ʌ hˈʌ, uh-oh=ˈʌ ˈoʊ, shh=ʃʃʃ, sh=ʃʃ
    psst=psst, pfft=pfˈʌt, tsk=tˈɪsk, tsk-tsk=tˈɪsk tˈɪsk, brr=bˈɜː, grr=ɡˈɜː, zzz=zzz, aw=ˈɔː
    ew=ˈiːuː, lol=ˌɛlˌoʊˈɛl
""")
_TERMS = table("""
    s'pose=spˈoʊz, uber=ˈuːbɚ
    xi=ʃˈiː, wi-fi|wifi=wˈaɪfaɪ, pcie=pˌiːsˌiːˌaɪˈiː, refi=ɹˈiːfaɪ, celtics=sˈɛltɪks, lakh=lˈɑːk
    kilohm=kˈɪloʊm, kilohms=kˈɪloʊmz, reais=ɹeɪˈaɪs, hryvnia=hɹˈɪvniə, ringgit=ɹˈɪŋɡɪt
    certiorari=sˌɜːʃɚɹˈɛɹi, coli=kˈoʊlaɪ, creatinine=kɹiˈætənˌiːn, troponin=tɹoʊpˈoʊnɪn
""")
_DRUGS = table("""
    acetaminophen=ɐsˌiːɾəmˈɪnəfən, albuterol=ælbjˈuːɾɚɹˌɔːl, amlodipine=æmlˈoʊdɪpˌiːn
    amoxicillin=ɐmˌɑːksɪsˈɪlɪn, apixaban=ɐpˈɪksəbˌæn, atenolol=ɐtˈɛnəlˌɔːl
    atorvastatin=ɐtˌɔːɹvəstˈætɪn, azithromycin=ɐzˌɪθɹoʊmˈaɪsɪn, ceftriaxone=sˌɛftɹaɪˈæksoʊn
    cephalexin=sˌɛfəlˈɛksɪn, ciprofloxacin=sˌɪpɹoʊflˈɑːksəsɪn, citalopram=saɪtˈæləpɹˌæm
    clopidogrel=kloʊpˈɪdəɡɹˌɛl, diazepam=daɪˈæzəpˌæm, doxycycline=dˌɑːksɪsˈaɪkliːn
    epinephrine=ˌɛpɪnˈɛfɹɪn, escitalopram=ˌɛsɪtˈæləpɹˌæm, fluoxetine=fluːˈɑːksətˌiːn
    furosemide=fjʊɹˈoʊsəmˌaɪd, gabapentin=ɡˌæbəpˈɛntɪn, levothyroxine=lˌiːvoʊθaɪɹˈɑːksiːn
    hydrochlorothiazide=hˌaɪdɹoʊklˌɔːɹoʊθˈaɪəzˌaɪd, lisinopril=laɪsˈɪnəpɹˌɪl
    lorazepam=lɔːɹˈæzəpˌæm, losartan=loʊsˈɑːɹtən, metformin=mɛtfˈɔːɹmɪn, naproxen=nəpɹˈɑːksən
    metoprolol=mɛtˈoʊpɹəlˌɔːl, omeprazole=oʊmˈɛpɹəzˌoʊl, ondansetron=ɑːndˈænsətɹˌɑːn
    oxycodone=ˌɑːksɪkˈoʊdoʊn, pantoprazole=pæntˈoʊpɹəzˌoʊl, paracetamol=pˌæɹəsˈiːɾəmˌɑːl
    prednisone=pɹˈɛdnɪsˌoʊn, rosuvastatin=ɹoʊsˌuːvəstˈætɪn, semaglutide=sˌɛməɡlˈuːtaɪd
    sertraline=sˈɜːtɹəlˌiːn, simvastatin=sˌɪmvəstˈætɪn
""")
SOUNDS = NOISES | _TERMS | _DRUGS
